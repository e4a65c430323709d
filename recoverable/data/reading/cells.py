"""What the text of one cell means."""

import re
import unicodedata
from datetime import UTC, datetime

# Read by both Python's and Arrow's regular expressions.
PLAIN_NUMBER = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
POINT_OR_THOUSANDS = r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$"
MISSING_WORDS = r"^(|na|nan|n/a|<na>|null|\\n|\?|\.|\.[a-z]|#null!|#n/a)$"

_MISSING = re.compile(MISSING_WORDS)
_WITH_POINT = re.compile(r"[-+]?[1-9]\d{0,2}([, ']\d{3})+(\.\d*)?")
_WITH_COMMA = re.compile(r"[-+]?(\d*|[1-9]\d{0,2}([. ']\d{3})+),\d+([eE][-+]?\d+)?")
_WITH_UNIT = re.compile(r"[-+−]?[$€£¥]\s?[-−]?[\d.,]+|[-+−]?[\d.,]+\s?[^\d\s.,+][^\d+]{0,9}[23]?")
_CLASS_OF_NUMBERS = re.compile(
    r"[<>≤≥]=? ?-?[\d.,]+|[\d.,]+ ?\+|[\d.,]+ ?[-–] ?[\d.,]+|\d+ or (more|less|fewer|over)"
)
_YEAR_FIRST = re.compile(r"\d{4}[-/]\d\d[-/]\d\d\b|\d{4}-\d\d-\d\dT")
_YEAR_LAST = re.compile(
    r"(\d\d?[-/.]\d\d?[-/.]|\d\d?[- ]?[^\W\d]{3,9}[- ]?|[^\W\d]{3,9} \d\d?, )(\d\d){1,2}( .*)?"
)


def tidy(text: str) -> str:
    """Return the text without the spaces and quotes that a separator left around it."""
    text = unicodedata.normalize("NFC", text).strip()
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] == '"' else text


def folded(text: str) -> str:
    """Return one form for all spellings of a level, whatever their case, spaces or final stop."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return text[:-1] if text.endswith(".") and text[-2:-1].isalpha() else text


def means_missing(text: str) -> bool:
    """Say whether the text is a usual way to write a missing value, such as NA."""
    return _MISSING.fullmatch(folded(text)) is not None


def readings(text: str) -> tuple[float | None, float | None]:
    """Return the number that `text` is where the decimal mark is a point, and where it is a
    comma.
    """
    text = unicodedata.normalize("NFKC", text).replace("−", "-").strip()
    if re.match(PLAIN_NUMBER, text):
        return float(text), float(text)
    point = float(re.sub("[, ']", "", text)) if _WITH_POINT.fullmatch(text) else None
    if _WITH_COMMA.fullmatch(text):
        return point, float(re.sub("[. ']", "", text).replace(",", "."))
    return point, None if "," in text else point


def as_number(text: str, decimal_comma: bool = False) -> float | None:
    """Return the number that the text spells, or None."""
    point, comma = readings(text)
    return comma if point is None or (decimal_comma and comma is not None) else point


def as_days(text: str) -> float | None:
    """Return the days since 1970-01-01 of a date that is written year first, or None."""
    if not _YEAR_FIRST.match(text):
        return None
    try:
        moment = datetime.fromisoformat(text.replace("/", "-"))
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / 86_400


def is_local_date(text: str) -> bool:
    """Say whether the text is a date whose order varies by country, such as 03/04/2019."""
    return _YEAR_LAST.fullmatch(text) is not None


def has_decimal_comma(text: str) -> bool:
    """Say whether the text is a number only if its comma is the decimal mark."""
    return "," in text and (found := readings(text))[0] is None and found[1] is not None


def has_decimal_point(text: str) -> bool:
    """Say whether the text is a number whose point cannot be a thousands separator."""
    return (
        "." in text
        and bool(re.match(PLAIN_NUMBER, text))
        and not re.match(POINT_OR_THOUSANDS, text)
    )


def is_number_with_unit(text: str) -> bool:
    """Say whether the text is a number followed by a unit."""
    return _WITH_UNIT.fullmatch(text) is not None


def is_class_of_numbers(text: str) -> bool:
    """Say whether the text names a range of numbers, as `3+`, `<5` and `10-19` do."""
    return _CLASS_OF_NUMBERS.fullmatch(folded(text)) is not None
