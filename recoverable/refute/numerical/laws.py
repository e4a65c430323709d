"""The observed law and the query of a small problem, as smooth functions of its tables.

A world is one flat array: the tables in node order and then the sources' own, each by its free
rows. Its *coordinates* are all entries but the last of each row.
"""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recoverable.kernel.bits import Nodes, members
from recoverable.kernel.dag import Dag, SourceNodes, Target
from recoverable.kernel.observable import masks, sources_of
from recoverable.refute.numerical.rows import rows_of
from recoverable.refute.shrinking.subgraphs import Problem

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]


def step_cost(terms: int, rows: int, columns: int) -> float:
    """Return the work of forming and solving a Jacobian of this shape from `terms` products, in
    units of about 0.5 ms.
    """
    return 0.15 + terms / 40_000 + (rows + columns) * columns * (columns + 200) / 2e7


class Sums:
    """Sums of products of a world's entries. Term t is the product of those in `factors[:, t]`,
    and goes to the sum numbered `rows[t]`."""

    def __init__(self, factors: Ints, rows: Ints, entries: int) -> None:
        _, self.first_terms, self.rows = np.unique(rows, return_index=True, return_inverse=True)
        self.factors, self.count, self._entries = factors, len(self.first_terms), entries
        self._places = (self.rows * entries + factors).ravel()

    def logs(self, world: Floats) -> Floats:
        """Return the logarithm of each sum."""
        return np.log(np.bincount(self.rows, world[self.factors].prod(0)))

    def slopes(self, world: Floats) -> Floats:
        """Return the derivative of each sum's logarithm by each entry's logarithm."""
        terms = world[self.factors].prod(0)
        shares = np.tile(terms / np.bincount(self.rows, terms)[self.rows], len(self.factors))
        flat = np.bincount(self._places, shares, self.count * self._entries)
        return flat.reshape(self.count, self._entries).astype(np.float64, copy=False)

    def exact(self, world: NDArray[Any]) -> NDArray[Any]:
        """Return each sum in exact numbers."""
        sums = np.zeros(self.count, object)
        np.add.at(sums, self.rows, world[self.factors].prod(0))
        return sums


class SourceLaw(NamedTuple):
    """A source's law: the sums `above`, each over that of `below` which is numbered in `rows`."""

    above: Sums
    below: Sums | None = None
    rows: Ints | None = None

    def divided(self, part: Callable[[Sums], NDArray[Any]], by: Callable[..., Any]) -> NDArray[Any]:
        above = part(self.above)
        return above if self.below is None else by(above, part(self.below)[self.rows])


class Observed:
    """The laws of all the sources, one after another. `terms` counts their products' factors."""

    def __init__(self, laws: Sequence[SourceLaw]) -> None:
        self._laws, self.count = laws, sum([law.above.count for law in laws])
        self.terms = sum([sums.factors.size for law in laws for sums in law[:2] if sums])

    def logs(self, world: Floats) -> Floats:
        """Return the logarithm of each observed probability in a world."""
        return self._joined(lambda sums: sums.logs(world), np.subtract)

    def slopes(self, world: Floats) -> Floats:
        """Return the derivatives of `logs`."""
        return self._joined(lambda sums: sums.slopes(world), np.subtract)

    def exact(self, world: NDArray[Any]) -> NDArray[Any]:
        """Return each observed probability in a world, as a fraction."""
        return self._joined(lambda sums: sums.exact(world), np.frompyfunc(Fraction, 2, 1))

    def _joined(self, part: Callable[[Sums], NDArray[Any]], by: Callable[..., Any]) -> NDArray[Any]:
        return np.concatenate([law.divided(part, by) for law in self._laws])


class Law:
    """A problem whose nodes have `sizes` levels.

    `sizes`, `parents` and `rows` have an item for each table. `own` numbers each source's own.
    """

    def __init__(self, problem: Problem, sizes: Sequence[int]) -> None:
        self.problem, self._dag = problem, problem.dag()
        self._draws = np.indices(sizes).reshape(len(sizes), -1)
        self.own, nodes = own_tables(self._dag, problem.target)
        self.parents = [problem.parents[node] for node in nodes]
        self.rows = [rows_of(problem, node, sizes) for node in nodes]
        self.sizes = sizes = [sizes[node] for node in nodes]
        lengths = [size * rows.distinct for size, rows in zip(sizes, self.rows, strict=True)]
        self.starts = np.cumsum([0, *lengths])
        self.node_of = np.repeat(np.arange(len(sizes)), lengths)
        self.row_size = np.array(sizes)[self.node_of]
        self.level = (np.arange(len(self.node_of)) - self.starts[self.node_of]) % self.row_size
        self.row_of = np.cumsum(self.level == 0) - 1
        self.coordinates = np.flatnonzero(self.level < self.row_size - 1)
        self.observed = self._observed()
        self._prepare_query()

    def _values(self, cut: Nodes = 0, own: Mapping[int, int] = {}) -> tuple[Ints, Ints]:
        """Return the nodes' values, and the entries that were drawn, for every way to draw from the
        tables.
        """
        values, factors = self._draws.copy(), []
        for node, above in enumerate(self.problem.parents):
            if not cut >> node & 1:
                row, start = self._code(values, members(above)), self.starts[own.get(node, node)]
                free, forced = self.rows[node]
                factors.append(start + free[row] * self.sizes[node] + values[node])
                if self.problem.contexts:
                    values[node] = np.where(forced[row] < 0, values[node], forced[row])
                for forcing in members(self._dag.forced_by[node]):
                    values[node] |= values[forcing]
        return values, np.array(factors)

    def _observed(self) -> Observed:
        known = [source for source in sources_of(self._dag) if source.shown & ~source.given]
        everyone = Sums(self._values()[1], np.zeros(self._draws.shape[1], np.intp), len(self.level))
        return Observed(list(map(self._law, known)) or [SourceLaw(everyone)])

    def _law(self, source: SourceNodes) -> SourceLaw:
        """Return the sums that give a source's law.

        Worlds that select different shares can be scaled to select the same. So unless the source
        has conditions or actions, the rows that are left out count as one more cell.
        """
        is_quotient = bool(source.given or (source.selection and source.do))
        dag, entries = self._dag, len(self.level)
        idle = dag.all & ~(dag.ancestors(source.shown | source.selection, source.do) | source.do)
        values, factors = self._values(source.do | idle, self.own.get(source.name, {}))
        is_drawn = ~values[members(idle | (source.selection if is_quotient else 0))].any(0)
        values, factors = values[:, is_drawn], factors[:, is_drawn]
        for node, indicator in masks(dag, source.masked | dag.indicators):
            values[node] *= 1 - values[indicator]
        codes = self._code(values, members(source.shown | source.do))
        codes[values[members(source.selection)].any(0)] = -1
        above = Sums(factors, codes, entries)
        if not is_quotient:
            return SourceLaw(above)
        below = Sums(factors, self._code(values, members(source.given | source.do)), entries)
        return SourceLaw(above, below, below.rows[above.first_terms])

    def _code(self, cells: Ints, nodes: list[int]) -> Ints:
        code = np.zeros(cells.shape[1], np.intp)
        for node in nodes:
            code = code * self.sizes[node] + cells[node]
        return code

    def _prepare_query(self) -> None:
        target, entries = self.problem.target, len(self.level)
        cells, factors = self._values(target.do)
        context = self._code(cells, members(target.given | target.do))
        asked = self._code(cells, members(target.of | target.given | target.do))
        self._above, self._below = Sums(factors, asked, entries), Sums(factors, context, entries)
        points = cells[:, self._above.first_terms]
        true, false = points[members(target.true)], points[members(target.false)]
        is_asked = true.all(0) & ~false.any(0)
        if contexts := self.problem.contexts:
            for node, level in contexts.asked:
                is_asked &= points[node] == (len(contexts.levels[node]) if level < 0 else level)
        self._asked = np.flatnonzero(is_asked)
        self._contexts = self._below.rows[self._above.first_terms[self._asked]]
        self.points = points[:, self._asked]  # the levels at each value that `query` returns
        self._contrasts: Floats | None = None
        if target.odds:
            self._prepare_odds_ratios(*members(target.odds))

    def _prepare_odds_ratios(self, one: int, other: int) -> None:
        """Set up the contrasts that give each odds ratio, against level 0 of both variables."""
        nodes = members(self.problem.target.of | self.problem.target.given)
        codes = self._code(self.points, nodes)
        self.points = self.points[:, self.points[[one, other]].all(0)]
        self._contrasts = np.zeros((self.points.shape[1], len(codes)))
        for at_zero in ([], [one], [other], [one, other]):
            corner = self.points.copy()
            corner[at_zero] = 0
            self._contrasts += (-1) ** len(at_zero) * (self._code(corner, nodes)[:, None] == codes)

    def query(self, world: Floats) -> Floats:
        """Return the logarithm of each probability or odds ratio that is asked for."""
        return self._asked_of(self._above.logs(world), self._below.logs(world))

    def query_slopes(self, world: Floats) -> Floats:
        """Return the derivatives of `query` by the logarithm of each entry."""
        return self._asked_of(self._above.slopes(world), self._below.slopes(world))

    def _asked_of(self, above: Floats, below: Floats) -> Floats:
        logs = above[self._asked] - below[self._contexts]
        return logs if self._contrasts is None else self._contrasts @ logs

    def normalised(self, weights: Floats) -> Floats:
        """Return the world whose rows are these weights, scaled to sum to one."""
        world: Floats = weights / np.bincount(self.row_of, weights)[self.row_of]
        return world

    def moved(self, world: Floats, step: Floats) -> Floats:
        """Return the world after a step in the log odds of each coordinate against its
        row's last.
        """
        weights = world.copy()
        weights[self.coordinates] *= np.exp(step)
        return self.normalised(weights)

    def by_log_odds(self, slopes: Floats, world: Floats) -> Floats:
        """Convert derivatives by the entries' logarithms to derivatives by the coordinates' log
        odds.
        """
        totals = np.add.reduceat(slopes, np.flatnonzero(self.level == 0), axis=1)
        kept = self.coordinates
        return slopes[:, kept] - totals[:, self.row_of[kept]] * world[kept]


def own_tables(dag: Dag, target: Target) -> tuple[dict[str, dict[int, int]], list[int]]:
    """Number the tables that the sources have of their own, and give each table's node.

    A world's table that neither the query nor a source uses serves the first that could differ.
    """
    sources, nodes = sources_of(dag), list(range(len(dag.names)))
    live = [dag.ancestors(source.shown | source.selection, source.do) for source in sources]
    used = dag.ancestors(target.of | target.given, target.do)
    for source, reached in zip(sources, live, strict=True):
        used |= reached & ~source.own
    own: dict[str, dict[int, int]] = {}
    for source, reached in zip(sources, live, strict=True):
        for node in members(source.own & reached & used):
            own.setdefault(source.name, {})[node] = len(nodes)
            nodes.append(node)
        used |= reached
    return own, nodes
