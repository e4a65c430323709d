"""What is wrong with a graph, in words."""

from collections.abc import Iterator, Sequence

from recoverable.graph.paths import collider_path, open_path, path_text
from recoverable.graph.reach import ANY, shortest_tree, way_back
from recoverable.kernel.bits import Nodes, gather, lowest, members
from recoverable.kernel.dag import Dag, SourceNodes, Target
from recoverable.kernel.observable import sources_of
from recoverable.model.mgraph import Edge
from recoverable.model.names import quote
from recoverable.recover.sources.within import Wanted, normal_form
from recoverable.refute.gating import blanked_by
from recoverable.support.wording import in_prose

_MOST_NAMED = 8


def hedge(dag: Dag, treatment: int, inner: Nodes) -> str:
    """Return the sentence that explains a hedge."""
    cause = quote(dag.names[treatment])
    return (
        f"A hedge: hidden causes tie {cause} to {in_prose(_names(dag, inner))}, so that no data, "
        f"even complete, can tell the effect of {cause} from confounding."
    )


def censoring(dag: Dag, path: list[int]) -> str:
    """Return the sentence that explains a directed path into an indicator or the selection node."""
    name, gate = quote(dag.names[path[0]]), 1 << path[-1]
    if gate & dag.selection:
        if dag.hidden >> path[0] & 1:
            return (
                f"A hidden cause ties the query to who is in the sample ({_drawn(dag, path[1:])})."
            )
        return f"Who is in the sample depends on {name} ({_drawn(dag, path)})."
    blanked = blanked_by(dag, gate)
    own = next((i for i, node in enumerate(path) if blanked >> node & 1), None)
    if own is not None:
        drawn = _drawn(dag, _to_own_indicator(dag, path[own:]))
        return f"{quote(dag.names[path[own]])} decides its own missingness ({drawn})."
    if not (shared := dag.parents[path[-1]] & dag.parents[path[-2]] & blanked):
        return chain_root(dag, path[0], path[-1], path[-2])
    both = lowest(shared)
    drawn = _drawn(dag, [path[-2], path[-1], both])
    pair = in_prose(_names(dag, 1 << both | 1 << path[-2]))
    return f"{pair} together decide whether {quote(dag.names[both])} is recorded ({drawn})."


def colluding_path(dag: Dag, path: list[int]) -> str:
    """Return the sentence that explains a colluding path."""
    name, is_selection = quote(dag.names[path[0]]), dag.selection >> path[-1] & 1
    inner = [node for node in path[1:-1] if not dag.hidden >> node & 1]
    drawn = _drawn(dag, _to_own_indicator(dag, path))
    if len(path) == 2:
        return f"Whether {name} is recorded changes {name} itself ({drawn})."
    if not inner:
        gate = "who is in the sample" if is_selection else "its own missingness"
        return f"A hidden cause ties {name} to {gate} ({drawn})."
    kind = "A colluder" if len(path) == 3 else "A colluding path"
    rows = "are left out" if is_selection else f"lack {name}"
    return (
        f"{kind}: in {drawn}, the data cannot show how {quote(dag.names[inner[0]])} goes with "
        f"{name} in the rows that {rows}."
    )


def _to_own_indicator(dag: Dag, path: list[int]) -> list[int]:
    """Return a path from a variable to one of its gates, taken on along `=>`."""
    if not dag.indicator_of[path[0]] or dag.selection >> path[-1] & 1:
        return path
    implying = shortest_tree(dag.forced_by, dag.indicator_of[path[0]], ANY)
    return path[:-1] + way_back(implying, path[-1])


def chain_root(dag: Dag, root: int, gate: int, via: int) -> str:
    """Return the sentence on what first confines a difference between the worlds to the rows with
    blanks.
    """
    path = [root, gate] if via in (root, gate) else [root, via, gate]
    if blanked_by(dag, 1 << gate) >> root & 1:
        return colluding_path(dag, path)
    hidden = in_prose(_names(dag, dag.masked_by[gate]))
    return f"{quote(dag.names[root])} is tied to the missingness of {hidden} ({_drawn(dag, path)})."


def chain(dag: Dag, unseen: Nodes) -> str:
    """Return the sentence that explains a chain through the rows that lack `unseen`."""
    return (
        " A chain of missingness carries that to the answer, through the rows that lack "
        f"{in_prose(_names(dag, unseen))}."
    )


def core(dag: Dag, target: Target) -> str:
    """Return the sentence for a core that was solved numerically: a known pattern in it, if there
    is one.
    """
    if dag.sources:
        return across_sources(dag, normal_form(dag, target))
    is_biased = gather(dag.parents, dag.selection)  # the worlds may select at random
    pattern = _selection(dag, target) if is_biased else next(_patterns(dag), None)
    if pattern is None:
        hiding = dag.partly & gather(dag.parents, dag.all) or dag.partly
        if not hiding and not dag.hidden:  # then only a forced value can leave anything open
            return "The answer turns on values that `=>` keeps from occurring together."
        if not hiding:
            return "Hidden causes leave the answer open, even with complete data."
        pattern = (
            f"What decides the missingness of {in_prose(_names(dag, hiding))} is not always seen."
        )
    asked = target.of | target.given | target.do
    if needed := dag.partly & ~asked & dag.ancestors(asked | dag.indicators_for(asked)):
        pattern += (
            f" That reaches the answer through the rows that lack {in_prose(_names(dag, needed))}."
        )
    return pattern


def across_sources(dag: Dag, wanted: Wanted) -> str:
    """Say why each source falls short of a probability that the answer needs."""
    of, given, do = (", ".join(_names(dag, nodes)) for nodes in wanted.target[:3])
    conditions = ", ".join(filter(None, [do and f"do({do})", given]))
    law = f"P({of}{conditions and ' | '}{conditions})"
    faults = [
        f"{quote(source.name) if source.name else 'a population table'} "
        + _shortfall(dag, source, wanted)
        for source in sources_of(dag)
    ]
    return f"The answer turns on {law}, which the sources do not give: {'; '.join(faults)}."


def _shortfall(dag: Dag, source: SourceNodes, wanted: Wanted) -> str:
    for words, nodes in (
        ("sets {}", wanted.nodes & source.do),
        ("does not measure {}", wanted.arguments & ~(source.shown | source.do)),
        ("differs in {}", wanted.nodes & source.own),
        ("is sampled by {}", dag.ancestors(wanted.nodes) & source.given or source.given),
        (
            "holds only those with {} true",
            source.selection & dag.descendants(dag.all & ~source.selection),
        ),
        ("has blanks in {}", source.masked & dag.ancestors(wanted.arguments)),
        ("leaves the effect of {} confounded", wanted.target.do & ~source.do),
    ):
        if nodes:
            return words.format(in_prose(_names(dag, nodes)))
    return "lacks a variable that it depends on"


def _selection(dag: Dag, target: Target) -> str:
    paths = [open_path(dag, 1 << node, dag.selection) for node in members(target.of | target.given)]
    if not (path := min(filter(None, paths), key=len, default=None)):
        path = [lowest(dag.parents[lowest(dag.selection)]), lowest(dag.selection)]
    tied = quote(dag.names[path[0]])
    return f"Who is in the sample is tied to {tied} ({_drawn(dag, path)})."


def _patterns(dag: Dag) -> Iterator[str]:
    own = [(node, lowest(dag.indicator_of[node])) for node in members(dag.partly)]
    gated = [(node, gate) for node, m in own for gate in members(dag.implying(1 << m))]
    for node, gate in gated:
        if dag.parents[gate] >> node & 1:
            yield censoring(dag, [node, gate])
        if dag.parents[node] >> gate & 1:
            yield colluding_path(dag, [node, gate])
        for cause in members(dag.parents[node] & dag.parents[gate] & dag.hidden):
            yield colluding_path(dag, [node, cause, gate])
    for x, m_x in own:
        for y, m_y in own:
            if x != y and _causes(dag, (y, m_x), (m_x, m_y), (x, m_y)):
                pair = in_prose(_names(dag, 1 << x | 1 << y))
                yield (
                    f"A criss-cross: {pair} decide each other's missingness, and one indicator "
                    f"affects the other ({_drawn(dag, [y, m_x, m_y, x])})."
                )
    for node, gate in gated:
        if path := collider_path(dag, 1 << node, gate, ~dag.implied(1 << gate)):
            yield colluding_path(dag, path)


def _causes(dag: Dag, *edges: tuple[int, int]) -> bool:
    return all(dag.parents[child] >> parent & 1 for parent, child in edges)


def ignored(dag: Dag, used: Sequence[Edge]) -> str:
    """Return a sentence on the drawn edges that touch the worlds' variables and have no effect in
    them.
    """
    nodes = dag.nodes([node for edge in used for node in edge]) & ~dag.hidden
    known, unused = set(used), []
    for node in members(nodes):
        name = dag.names[node]
        above = dag.named(dag.parents[node] & ~dag.hidden & ~dag.forced_by[node])
        unused += [(parent, name) for parent in above if (parent, name) not in known]
        below = dag.named(dag.children[node] & ~nodes & ~dag.hidden & ~dag.forces[node])
        unused += [(name, child) for child in below]
    if not unused:
        return ""
    edges = in_prose([f"{quote(a)} -> {quote(b)}" for a, b in unused], 3)
    return f" The worlds give no effect to {edges}: an edge allows an effect, and promises none."


def _names(dag: Dag, nodes: Nodes) -> list[str]:
    return [quote(name) for name in dag.named(nodes)]


def _drawn(dag: Dag, path: list[int]) -> str:
    return path_text(dag, path, _MOST_NAMED)
