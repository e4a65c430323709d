"""From a file or a DataFrame to a `Sample` of a model's variables."""

from recoverable.data.reading.options import Codebook as Codebook
from recoverable.data.reading.options import Cuts as Cuts
from recoverable.data.reading.options import ReadingOptions as ReadingOptions
from recoverable.data.reading.options import WeightKind as WeightKind
from recoverable.data.reading.read import read_columns as read_columns
from recoverable.data.reading.read import read_data as read_data
from recoverable.data.reading.studies import Tables as Tables
from recoverable.data.reading.studies import read_sources as read_sources
from recoverable.data.reading.table import Data as Data
from recoverable.data.sample import MISSING as MISSING
from recoverable.data.sample import Column as Column
from recoverable.data.sample import Sample as Sample
