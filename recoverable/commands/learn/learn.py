"""Search on the rows as they are, correct for the blanks, and weigh each edge."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Unpack

from recoverable.commands.fit.scoring import FitOptions, method_named
from recoverable.commands.learn.columns import nodes_of
from recoverable.commands.learn.constraints import Chain, constraints_on
from recoverable.commands.learn.methods import METHODS, Learner
from recoverable.commands.learn.results import LearnedModel, learned_model
from recoverable.data.networks.em import Tick
from recoverable.data.reading import Data, ReadingOptions, read_columns
from recoverable.model.names import split_names
from recoverable.support.deadline import Deadline
from recoverable.support.progress import Progress, silent
from recoverable.support.signatures import lists_options

_SEARCH_SHARE = 0.85  # of the time; the rest is for weighing the edges


@lists_options()
def learn(
    data: Data,
    method: str = "em",
    *,
    columns: str | Sequence[str] | None = None,
    require: str | Iterable[Chain] = (),
    forbid: str | Iterable[Chain] = (),
    order: Chain = (),
    max_parents: int = 4,
    ess: float | None = None,
    seed: int = 0,
    timeout: float = 300,
    progress: Progress = silent,
    **reading: Unpack[ReadingOptions],
) -> LearnedModel:
    """Return the most probable m-graph for a table with blanks, or the best found in `timeout`
    seconds.

    `method` is em, available, as-value or complete. An edge to `require` or `forbid` is "A -> B" or
    ("A", "B"); an `order` in time is "A, B -> C" or [["A", "B"], "C"].
    """
    if ess is None:  # BDeu, with more than one imagined row, joins rare events by chance
        ess = 10 if method == "em" else 1
    options = FitOptions(method_named(method, METHODS), ess, seed, timeout=timeout)
    deadline, search_deadline = Deadline(timeout), Deadline(_SEARCH_SHARE * timeout)
    chosen = split_names(columns) if isinstance(columns, str) else columns

    def stage(name: str) -> Tick:
        return lambda share: progress(name, round(1000 * share), 1000)

    while_reading = partial(progress, "Reading")
    nodes = nodes_of(read_columns(data, chosen or None, progress=while_reading, **reading), seed)
    learner = Learner(nodes, constraints_on(nodes, require, forbid, order, max_parents), options)
    learner.search(search_deadline, stage("Searching"))
    edges = learner.edges(deadline, stage("Weighing the edges"))
    return learned_model(nodes, edges, learner.notes, learner.finished)
