"""Syntax errors of the model language, in the terms of what the user probably meant."""

import re

from lark import UnexpectedInput, UnexpectedToken

from recoverable.language.source import place_at, unexpected_span
from recoverable.language.statements import STATEMENT_WORDS
from recoverable.model.names import BARE, always_quote, proxy_error, quote, suggestion
from recoverable.support.errors import ModelError

SEPARATION_FORMS = "a separation looks like Y _||_ M_Y, or A, B _||_ C | D, E"
QUERY_FORMS = (
    "a query looks like P(Y), P(Y | X=1, do(W)), E[Y | do(X)], OR(Y, X | Z), joint or full"
)
_WANTED = {
    "NAME": "a name",
    "FORWARD": "an arrow (->, <-, <->)",
    "COMMA": "a comma",
    "COLON": ": and levels",
    "_GIVEN": "given",
    "_AS": "as",
}
# For a line that starts with one of these words, and goes wrong later.
_STATEMENT_FORMS = {
    "timeline": "write the steps in order: timeline Arm, Y0 -> Y1 -> Y2",
    "missing": "write missing Y, Z given X, or missing Y, Z at random",
    "dropout": "write the visits in order, with commas: dropout Y1, Y2, Y3 given Arm, Y0",
    "censored": "write censored Years when Status=0 given Age, Arm",
    "skipped": "write skipped Smokes=no when Ever=no",
    "selection": "write selection S, and its causes as edges: Age -> S",
    "source": "write source trial: P(Age, Y* | do(Drug)) differs in Age",
    "population": "list the variables of one table: population Age, Sex",
}
_WORD = r"(?:(?!->|<-|--)[^\s,;:|()\[\]=\"#→←↔⇒⟂⊥⫫])+"


def syntax_error(error: UnexpectedInput, line: str, number: int, forms: str = "") -> ModelError:
    """Return the error for a line that does not parse.

    `forms` shows how the line should look, if it is a question rather than a statement.
    """
    start, end = unexpected_span(error, line)
    if re.search(r"(^|;)\s*query\s+\w[^;]*$", line[:end], re.I):
        forms = forms or QUERY_FORMS
    found = _likely_slip(line, start, end, bool(forms))
    if found is None:
        if head := re.search(r"(?:^|;)\s*(\w+)\s+[\w\"“][^;]*$", line[:end]):
            forms = forms or _STATEMENT_FORMS.get(head[1].lower(), "")
        what = f"unexpected {line[start:end]}" if end > start else "the line ends too soon"
        found = ModelError(what, _expectation(error, forms)), start, end
    mistake, start, end = found
    mistake.place = place_at(line, start, end, number)
    return mistake


def _expectation(error: UnexpectedInput, forms: str) -> str:
    terminals = getattr(error, "accepts", None) or getattr(error, "allowed", None) or ()
    if "CLOSE" in terminals and isinstance(error, UnexpectedToken) and error.token.type == "$END":
        return "close the bracket"
    if "RECOVERABLE" in terminals:
        return "write expect recoverable, or expect not recoverable"
    wanted = [words for terminal, words in _WANTED.items() if terminal in terminals]
    return forms or f"expected {' or '.join(wanted) or 'the end of the line'}"


def _likely_slip(
    line: str, start: int, end: int, is_query: bool
) -> tuple[ModelError, int, int] | None:
    before, rest = line[:start], line[start:]
    if rest.startswith(('"', "“")) and end == start + 1:
        return ModelError("this quote is never closed", 'end the name with "'), start, len(line)
    if is_query and rest.startswith(("<", ">", "≤", "≥")) and re.search(r"do\s*\([^)]*$", before):
        hint = "give one value, as in do(Dose=5)"
        return ModelError("do() sets a value, and takes no range", hint), start, end
    if is_query and re.search(r"[<>≤≥]=?\s*$", before):
        hint = "put the name first, and for a range write Age >= 40, Age < 60"
        return ModelError("a comparison needs a number here", hint), start, end
    if arrow := re.match(r"(--+|—|–|-)(?=\s)|--+|<=>?|~", rest):
        hint = "write -> for a cause, or <-> for a hidden common cause"
        return ModelError(f"{arrow[0]} is not an edge", hint), start, start + arrow.end()
    if rest.startswith(",") and re.search(r"(?i)\sunless\s[^;]*$", before):
        hint = "if the edge is off in each of two contexts, write a line for each"
        return ModelError("`unless` takes one context", hint), start, end
    if re.search(r"(?i)(^|;)\s*source\s+[\w\"“][^;]*$", before):
        return None  # the form of the statement says more than a guess would
    if not is_query and (slip := _misplaced_statement(line, start)):
        return slip
    for word in re.finditer(_WORD, line):
        if word.start() <= start < word.end() and not re.fullmatch(BARE, word[0]):
            if re.search(r"\w", word[0]) and not re.match("[{}]", line[start]):
                return odd_name(word[0], is_query), *word.span()
            break
    if rest.startswith(("{", "}")):
        return (
            ModelError(f"unexpected {rest[0]}", "write a list with commas: A -> B, C"),
            start,
            end,
        )
    previous = re.search(rf"(?<![\w.])({BARE})\s+$", before[-300:])
    if previous and end > start and re.fullmatch(BARE, line[start:end]):
        first, second = previous[1], line[start:end]
        hint = (
            f"write {first}, {second} for two names, or {always_quote(f'{first} {second}')} for one"
        )
        if second.lower() in ("give", "givn", "gievn", "if", "by", "when", "on"):
            hint = "did you mean given?"
            if re.search("->|<-|[→←]", before.rpartition(";")[2]):
                hint = "name the context in which the edge is off: X -> Y unless Z=no"
        if re.search(r"(?i)(^|;)\s*skipped\s[^;]*$|\sat\s+$", before):
            return None
        if first.lower() not in ("query", "expect", "not"):
            return ModelError(f"unexpected {second}", hint), start, end
    return None


def _misplaced_statement(line: str, start: int) -> tuple[ModelError, int, int] | None:
    """Return the error, with its span, for a statement that fails just after its first word."""
    head = re.search(rf"(?:^|;)\s*({BARE})\s*$", line[:start])
    if head is None:
        return None
    word, rest = head[1], line[start:].partition("#")[0].strip()
    if word.lower() in ("joint", "full") or (
        word in ("P", "E", "OR") and rest.startswith(("(", "["))
    ):
        error = ModelError("a query needs its keyword", f"write query {word}{rest}")
    elif word.lower() in STATEMENT_WORDS:
        return None
    elif not rest:
        error = ModelError(
            f"{word} alone says nothing", f"add an edge, or write variable {quote(word)}"
        )
    elif line[start - 1].isspace() and re.match(rf'{BARE}|"', rest):
        hint = suggestion(word, STATEMENT_WORDS)
        if hint.startswith("known") and re.search("->|<-|[→←↔]", rest):
            return None
        error = ModelError(f"unknown statement {word}", hint)
    else:
        return None
    return error, *head.span(1)


def odd_name(word: str, is_query: bool) -> ModelError:
    """Return the error for a word that cannot stand as a bare name."""
    if not re.fullmatch(BARE + r"\*", word):
        return ModelError(
            f"{word} needs quotes: a bare name holds only letters, digits, _ and .",
            f"write {always_quote(word)}",
        )
    if is_query:
        hint = f"ask about {word[:-1]}; the formula will be written in proxies"
        return ModelError(f"{word} is a proxy, and cannot be queried", hint)
    return proxy_error(word[:-1])
