"""How large a model may be."""

from recoverable.support.errors import ModelError

MAX_VARIABLES = 20_000  # latents included
MAX_CONFOUNDERS = 20_000
MAX_EDGES = 200_000
MAX_LINES = 250_000
MAX_WORDS = 600_000
MAX_NAMES_IN_LINE = 50_000
MAX_SOURCES = 100
MAX_LEVELS = 1_000
MAX_NAME_LENGTH = 200
MAX_CHARACTERS = 8_000_000
MAX_NESTING = 100
MAX_CELLS = 4_000_000  # in all the tables of a BIF file


def too_large(limit: int, what: str) -> ModelError:
    """Return the error for a model that has more than `limit` of `what`."""
    return ModelError(f"the model is too large: the limit is {limit:,} {what}")
