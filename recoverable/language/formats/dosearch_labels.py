"""dosearch's labelled edges (Tikka, Hyttinen and Karvanen 2019), as `unless` and do().

`x -> y : z = 1` has no effect where z is 1. A node `I_x` is 1 where x is set by an intervention.
"""

import re
from collections.abc import Mapping

from recoverable.language.formats.foreign import ForeignGraph, written
from recoverable.language.statements import Names, QueryLine, Says, Statement
from recoverable.model.contexts import Edge
from recoverable.support.errors import ModelError

_INTERVENTION = "I_"
_BINARY = ("0", "1")  # dosearch takes each variable of a label to have these values
_CONTEXT = re.compile(r"\s*([^\s=,]+)\s*=\s*([01])\s*")


def read_labels(graph: ForeignGraph, labels: Mapping[Edge, str]) -> None:
    """Put an `unless` in place of each labelled edge, and take the intervention nodes out."""
    setters = {_INTERVENTION + n: n for n in graph.nodes if _INTERVENTION + n in graph.nodes}
    kept = []
    for statement in graph.statements:
        (tail,), (head,) = statement.names, statement.others
        if statement.says is Says.CAUSES and setters.get(tail) == head:
            continue
        label = labels.get((tail, head), "") if statement.says is Says.CAUSES else ""
        contexts = [_context(part, label) for part in label.split(";") if label]
        for end in (tail, head) if statement.says is Says.CONFOUNDED else (head,):
            if (setter := _INTERVENTION + end) in setters:
                if (setter, "1") not in contexts:
                    message = f"{setter} does not cut the edge from {tail} to {head}"
                    raise ModelError(message, f"label it {setter} = 1", word=setter)
                contexts.remove((setter, "1"))
        for node in [n for n in (tail, head, *dict(contexts)) if n in setters]:
            hint = f"keep only {node} -> {setters[node]}, and the label {node} = 1 on its causes"
            raise ModelError(f"{node} does more than set {setters[node]}", hint, word=node)
        for node, value in contexts:
            graph.nodes[node], levels = None, graph.levels.setdefault(node, _BINARY)
            if len(levels) != len(_BINARY):
                raise ModelError(f"{node} stands in a label, so it needs two levels", word=node)
            kept.append(Statement(Says.UNLESS, (tail,), (head,), (node,), (levels[int(value)],)))
        kept += [statement] * (not contexts)
    graph.statements = kept
    graph.nodes = {node: None for node in graph.nodes if node not in setters}


def with_interventions(question: QueryLine, nodes: Names) -> QueryLine:
    """Return the question with `x, I_x = 1` as do(x), and without any `I_x = 0`."""
    values = dict(question.given)
    setters = {_INTERVENTION + node: node for node in nodes}
    setters = {name: node for name, node in setters.items() if name in values and name not in nodes}
    if not setters:
        return question
    treated = [node for name, node in setters.items() if values[name] == "1"]
    for name, node in setters.items():
        if values[name] not in _BINARY or (node in treated and node not in values):
            hint = f"write P(y | {node}, {name} = 1)"
            raise ModelError(f"cannot read {name} as an intervention", hint, word=name)
    given = [item for item in question.given if item[0] not in (*setters, *treated)]
    actions = [(node, values[node]) for node in treated]
    return written("P", question.of, tuple(given), (*question.do, *actions))


def _context(part: str, label: str) -> tuple[str, str]:
    if not (found := _CONTEXT.fullmatch(part)):
        raise ModelError(
            f"cannot use the label {label.strip()}",
            "a context here is one variable at 0 or 1; join several contexts with ;",
            word=part.strip(),
        )
    return found[1], found[2]
