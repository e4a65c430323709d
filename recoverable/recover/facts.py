"""The facts of a graph that license rules. Each can be checked against the drawing."""

from typing import NamedTuple

from recoverable.graph.separation import separated
from recoverable.kernel.bits import Nodes, gather, members
from recoverable.kernel.dag import Dag
from recoverable.kernel.pieces import piece_around, pieces_mentioning, scope, split
from recoverable.model.names import listed, quote
from recoverable.recover.implications import forced
from recoverable.support.wording import abridged


def _names(dag: Dag, nodes: Nodes) -> str:
    return abridged(map(quote, dag.named(nodes)), 12)


def _once_cut(dag: Dag, no_in: Nodes, no_out: Nodes = 0) -> str:
    ways = (("into", no_in | dag.held), ("out of", no_out))
    cuts = [f"{way} {_names(dag, cut)}" for way, cut in ways if cut]
    return f", once the edges {' and '.join(cuts)} are cut" if cuts else ""


def _among(dag: Dag, among: Nodes, cut: Nodes) -> str:
    """Say which nodes count as hidden, and which edges as cut, where that bears on `among`."""
    left_out = dag.ancestors(among, cut) & ~(among | cut | dag.hidden)
    hiding = f", counting {_names(dag, left_out)} as hidden" if left_out else ""
    return hiding + _once_cut(dag, cut & dag.ancestors(among))


def districts(dag: Dag, among: Nodes, cut: Nodes) -> list[tuple[Nodes, Nodes]]:
    """Return the districts of `among` when all other nodes are hidden, each with its parents."""
    live = dag.ancestors(among, cut)
    return [(piece & among, near & ~piece) for piece, near in split(dag, live, live & ~among)]


class Said(NamedTuple):
    """In place of a fact: a reason that needs nothing of the graph."""

    words: str

    def holds(self) -> bool:
        return True

    def __str__(self) -> str:
        return self.words


class Separated(NamedTuple):
    """d-separation, in the graph without the edges into `no_in` and out of `no_out`."""

    dag: Dag
    left: Nodes
    right: Nodes
    given: Nodes
    no_in: Nodes = 0
    no_out: Nodes = 0

    def holds(self) -> bool:
        dag, left, right, given, no_in, no_out = self
        barren = ~dag.ancestors(left | right | given)  # no open path goes there
        return separated(dag, left, right, given, no_in | barren, no_out)

    def __str__(self) -> str:
        # A source's own graph leaves out the nodes that it sets, but the reader's drawing has them.
        sides = self.left, self.right, self.given | self.dag.held
        left, right, given = (listed(self.dag.named(nodes)) for nodes in sides)
        return f"{left} ⟂ {right}{given and ' | '}{given}{_once_cut(self.dag, *self[4:])}"


class Masked(NamedTuple):
    """A proxy is its variable where the indicator is false."""

    dag: Dag
    variables: Nodes
    false: Nodes

    def holds(self) -> bool:
        return not self.dag.indicators_for(self.variables) & ~self.dag.implying(self.false)

    def __str__(self) -> str:
        dag = self.dag
        same = ", ".join(f"{name}* = {name}" for name in map(quote, dag.named(self.variables)))
        indicators = dag.named(dag.indicators_for(self.variables))
        return f"{same} where {', '.join(f'{quote(name)}=false' for name in indicators)}"


class Implies(NamedTuple):
    """Each of the `indicators` is joined by `=>` to one of the others."""

    dag: Dag
    indicators: Nodes

    def pairs(self) -> list[tuple[int, int]]:
        """Return each indicator with the nearest that it implies."""
        pairs = []
        for node in members(self.indicators):
            later = forced(self.dag, 1 << node) & self.indicators
            pairs += [(node, other) for other in members(later & ~forced(self.dag, later))]
        return pairs

    def holds(self) -> bool:
        return {node for pair in self.pairs() for node in pair} == {*members(self.indicators)}

    def __str__(self) -> str:
        names = self.dag.names
        return abridged([f"{quote(names[a])} => {quote(names[b])}" for a, b in self.pairs()], 4)


class Unconfounded(NamedTuple):
    """No other node leads to two of the `groups` by directed paths that avoid them all."""

    dag: Dag
    groups: tuple[Nodes, ...]
    cut: Nodes

    def holds(self) -> bool:
        return self.parents() is not None

    def parents(self) -> list[Nodes] | None:
        """Return the direct causes of each group, or None if the fact does not hold."""
        found = [0] * len(self.groups)
        place = 0
        for district, parents in districts(self.dag, sum(self.groups), self.cut):
            while not district & self.groups[place]:
                place = (place + 1) % len(found)
            if district & ~self.groups[place]:
                return None
            found[place] |= parents & ~self.groups[place]
        return found

    def __str__(self) -> str:
        groups = abridged([f"{{{_names(self.dag, group)}}}" for group in self.groups], 12)
        where = _among(self.dag, sum(self.groups), self.cut)
        return f"no two of {groups} have a hidden common cause{where}"


class Fixable(NamedTuple):
    """Among the nodes `among`, `fixed` has no child in the rest of its district.

    Those that lie between two of them are hidden (Bhattacharya, Nabi and Shpitser 2022).
    """

    dag: Dag
    fixed: Nodes
    district: Nodes
    parents: Nodes
    among: Nodes
    cut: Nodes

    def holds(self) -> bool:
        dag, fixed, district, parents, among, cut = self
        live = dag.ancestors(among, cut)
        piece = piece_around(dag, fixed, live, live & ~among)
        return scope(dag, piece, ~among) == district | parents and (
            piece & among == district
            and not (district != fixed and gather(dag.children, fixed) & piece)
        )

    def __str__(self) -> str:
        dag = self.dag
        fixed, parents = _names(dag, self.fixed), _names(dag, self.parents)
        several = self.parents.bit_count() > 1
        if self.district == self.fixed and gather(dag.parents, self.fixed) == self.parents:
            if several:
                return f"the only parents of {fixed} are {parents}"
            return (
                f"the only parent of {fixed} is {parents}" if parents else f"{fixed} has no parent"
            )
        causes = f"no direct cause{f' but {parents}' if parents else ''}"
        where = _among(dag, self.among, self.cut)
        if self.district != self.fixed:
            return (
                f"{fixed} has no child in its district, {{{_names(dag, self.district)}}}, "
                f"which has {causes} outside it{where}"
            )
        return f"{fixed} has {causes}, and shares no hidden cause with another node here{where}"


class NoCollusion(NamedTuple):
    """No district of `among`, with its parents, holds one of the `indicators` and its variable."""

    dag: Dag
    indicators: Nodes
    among: Nodes

    def families(self) -> list[Nodes]:
        """Return each district together with its parents."""
        return [district | parents for district, parents in districts(self.dag, self.among, 0)]

    def holds(self) -> bool:
        own = self.dag.indicators_for
        return not any(own(family) & family & self.indicators for family in self.families())

    def __str__(self) -> str:
        return (
            f"no colluding path joins an indicator ({_names(self.dag, self.indicators)}) to its "
            "own variable: no edge, no hidden cause, and no path of colliders alone"
            f"{_among(self.dag, self.among, 0)}"
        )


class Bridgeable(NamedTuple):
    """The districts of `indicator`'s children hang only on `kept` and on what it hides.

    And it lies in none of the districts that it or its variables bear on.
    """

    dag: Dag
    indicator: Nodes
    kept: Nodes
    cut: Nodes

    def parts(self) -> tuple[Nodes, Nodes, Nodes]:
        """Return its variables, its children's districts, and those with all that the variables
        touch.
        """
        dag, indicator, kept, cut = self
        live = dag.ancestors(kept | indicator, cut)
        variables = gather(dag.masked_by, indicator) & live
        changed = piece_around(dag, gather(dag.children, indicator) & live, live, dag.hidden)
        return variables, changed, changed | pieces_mentioning(dag, variables, live, dag.hidden)

    def holds(self) -> bool:
        dag, indicator, kept, cut = self
        variables, changed, near = self.parts()
        unseen = scope(dag, changed, dag.hidden) & ~(variables | indicator | kept | cut)
        return bool(variables and changed) and not unseen and not near & indicator

    def __str__(self) -> str:
        dag, name = self.dag, _names(self.dag, self.indicator)
        variables, changed, near = (_names(dag, nodes & ~dag.hidden) for nodes in self.parts())
        return (
            f"{name} acts on this term only through {changed}, whose only direct cause that the "
            f"term lacks is {variables}; and {name} is no child of {variables}, and shares no "
            f"hidden cause with {near}{_once_cut(dag, self.cut)}"
        )


class Switchable(NamedTuple):
    """`indicator` lies outside the districts of its children."""

    dag: Dag
    indicator: Nodes
    kept: Nodes

    def parts(self) -> tuple[Nodes, Nodes]:
        """Return those districts, and what they depend on besides `kept`."""
        dag, indicator, kept = self
        live = dag.ancestors(kept | indicator)
        changed = piece_around(dag, gather(dag.children, indicator) & live, live, dag.hidden)
        return changed, scope(dag, changed, dag.hidden) & ~(kept | indicator)

    def holds(self) -> bool:
        changed, _ = self.parts()
        return bool(changed) and not changed & self.indicator

    def __str__(self) -> str:
        dag = self.dag
        name, changed = _names(dag, self.indicator), _names(dag, self.parts()[0] & ~dag.hidden)
        return f"{name} acts on this term only through {changed}, and shares no hidden cause there"
