"""What the data show.

Each node has *gates*, and a row shows the node's value exactly when they are all open. A partly
observed variable's gates are its indicator and those that imply it, which are open at false. The
selection node is a gate of every node, and is open at true. No row shows a hidden node.

That is the one table of a model that names no sources. A named source shows only some nodes, with
gates for only some of those, and perhaps under actions and conditions. A population table is a
source with no gates. `sources_of` lists them all.
"""

from recoverable.kernel.bits import Nodes, gather, members
from recoverable.kernel.dag import Dag, SourceNodes, Target


def sources_of(dag: Dag) -> list[SourceNodes]:
    """Return every known law. Those that the model does not name are of its own population."""
    rows = SourceNodes("", dag.all & ~(dag.hidden | dag.selection), dag.partly, 0, 0, dag.selection)
    return [*(dag.sources or [rows]), *[SourceNodes("", table) for table in dag.population]]


def shows(dag: Dag, source: SourceNodes, target: Target) -> bool:
    """Say whether the source gives this probability: each node stands with its gates held open.

    The gates of a condition are themselves conditions, so that they count the same rows.
    """
    of, given, do, true, false = target[:5]
    return not (
        do != source.do
        or source.given & ~given
        or source.selection & ~(given & true)
        or (of | given) & ~(source.shown | source.selection)
        or dag.indicators_for(given & source.masked) & ~dag.implying(false & given)
        or dag.indicators_for(of & source.masked) & ~dag.implying(false & (of | given))
    )


def gates(dag: Dag, nodes: Nodes) -> Nodes:
    """Return the gates that are open in every row that shows all of `nodes`."""
    return dag.implying(gather(dag.indicator_of, nodes & dag.partly)) | dag.selection


def open_gates(dag: Dag, true: Nodes, false: Nodes) -> Nodes:
    """Return the gates that are open in every row with these values."""
    return dag.implying(false & dag.indicators) | true & dag.selection


def behind_gates(dag: Dag, target: Target, opened: Nodes) -> Target:
    """Return `target` among the rows where the gates in `opened` are open."""
    return target._replace(
        given=target.given | opened & ~(target.of | target.do),
        true=target.true | opened & dag.selection,
        false=target.false | opened & ~dag.selection,
    )


def is_observable(dag: Dag, target: Target) -> bool:
    """Say whether the rows show this probability: each node stands with its gates held open.

    The gates of a condition are themselves conditions, so that they count the same rows.
    """
    of, given, do, true, false, _ = target
    return not (
        do
        or (of | given) & dag.hidden
        or gates(dag, given) & ~open_gates(dag, true & given, false & given)
        or gates(dag, of) & ~open_gates(dag, true, false)
    )


def in_population(dag: Dag, target: Target) -> bool:
    """Say whether one population table gives this probability."""
    nodes = target.of | target.given
    return not target.do and any(not nodes & ~table for table in dag.population)


def masks(dag: Dag, nodes: Nodes) -> list[tuple[int, int]]:
    """Return each variable of `nodes` with the indicator that blanks it, if that is one of them
    too.
    """
    pairs = [(node, dag.indicator_of[node] & nodes) for node in members(nodes & dag.partly)]
    return [(node, indicator.bit_length() - 1) for node, indicator in pairs if indicator]
