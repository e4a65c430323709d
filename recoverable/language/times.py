"""The `censored` statement, and what may be asked about a censored time."""

from collections.abc import Container, Iterable, Mapping
from typing import NoReturn

from recoverable.language.statements import Item, Names, QueryLine, Statement
from recoverable.model.contexts import Edge, Rule, Tie
from recoverable.model.mgraph import Censoring
from recoverable.model.names import check_name, check_text, quote
from recoverable.support.errors import ModelError


def censored_times(
    statements: Iterable[Statement],
    nodes: Container[str],
    indicator_of: Mapping[str, str],
    levels: Mapping[str, Names],
) -> dict[str, Censoring]:
    """Return each censored time with the column and the value that mark its censoring."""
    found: dict[str, Censoring] = {}
    for statement in statements:
        (time,), (status,), (value,) = statement.names, statement.alias, statement.levels
        check_name(status)
        check_text(value, "value")
        others = [one.status for name, one in found.items() if name != time]
        if status in nodes or status in others:
            raise ModelError(
                f"{quote(status)} is the status of {quote(time)}, and can be nothing else",
                f"it needs no line or edge of its own; as a cause, {quote(time)}* stands for the "
                "time and the status as recorded",
                word=status,
            )
        if found.setdefault(time, Censoring(status, value)) != (status, value):
            raise ModelError(f"{quote(time)} is already censored", "keep one line", word=time)
        if time in levels:
            raise ModelError(f"the time {quote(time)} has no levels", "drop them", word=time)
        if list(indicator_of.values()).count(indicator_of[time]) > 1:
            hint = "give the other variables an indicator of their own"
            raise ModelError(f"the loss of {quote(time)} hides nothing else", hint, word=time)
    return {str(time): Censoring(*map(str, one)) for time, one in found.items()}


def refuse_contexts(
    times: Iterable[str],
    indicator_of: Mapping[str, str],
    rules: Iterable[Rule],
    ties: Iterable[Tie],
    plain: Container[Edge],
    known: Iterable[str],
) -> None:
    """Refuse what has a meaning only for a value that is either seen or blank.

    `known` are the names that population tables would have to show.
    """
    time_of = {node: time for time in times for node in (time, indicator_of[time])}
    for node in [*[node for rule in rules for node, _ in rule], *known]:
        if node in time_of:
            _no_context(node, time_of[node])
    for tail, head, (node, value) in ties:
        if node not in time_of:
            continue
        if (tail, node, value) != (time_of[node], indicator_of[time_of[node]], "true"):
            _no_context(node, time_of[node])
        if (node, head) in plain:
            raise ModelError(
                f"{quote(head)} depends on {quote(tail)}*, which holds all that is known of the "
                f"loss {quote(node)}",
                f"drop the edge {quote(node)} -> {quote(head)}",
                word=head,
            )


def without_cause(
    question: QueryLine, censored: Mapping[str, Censoring]
) -> tuple[QueryLine, str | None]:
    """Return the question without its `Status=2`, and that cause."""
    time_of = {one.status: time for time, one in censored.items()}
    causes = [item for item in question.of + question.given + question.do if item[0] in time_of]
    if not causes:
        return question, None
    (status, cause), *others = causes
    time, of = time_of[status], tuple([item for item in question.of if item not in causes])
    signs = {sign[0] for name, sign, _ in question.compared if name == time}
    is_risk = question.form == "P" and (time, None) in of and signs <= {"<"}
    if others or cause is None or causes[0] not in question.of or not is_risk:
        raise ModelError(
            f"{quote(status)} names the cause of an event by a time",
            f"write P({quote(time)} <= 5, {quote(status)}=1), or leave out `<= 5` for the curve",
            word=status,
        )
    if cause == censored[time].value:
        hint = "name the cause of an event"
        raise ModelError(f"{quote(status)}={quote(cause)} marks the censoring", hint, word=cause)
    return question._replace(of=of), str(cause)


def check_question(
    question: QueryLine, censored: Iterable[str], indicator_of: Mapping[str, str]
) -> None:
    """Refuse a question that would take a censored time for an ordinary variable."""
    time_of = {node: time for time in censored for node in (time, indicator_of[time])}
    items: list[Item] = [*question.of, *question.given, *question.do]
    for name, value in [item for item in items if item[0] in time_of]:
        time, count = quote(time_of[name]), sum(one[0] == name for one in question.compared)
        faults = [
            (name != time_of[name], f"{quote(name)} is the time of loss, and cannot be queried"),
            ((name, value) in question.do, f"do() cannot set the censored time {time}"),
            (question.form == "OR", f"the censored time {time} has no odds ratio"),
            (value is not None or count > 1, f"the censored time {time} takes one comparison"),
        ]
        for message in [message for is_fault, message in faults if is_fault]:
            hint = f"ask for P({time} <= 5): the risk by then, had nobody been lost"
            raise ModelError(message, hint, word=name)


def _no_context(node: str, time: str) -> NoReturn:
    raise ModelError(
        f"{quote(time)} is a censored time, so {quote(node)} takes plain edges alone",
        "leave it out of `=>`, `unless`, `dropout`, `skipped` and `population`",
        word=node,
    )
