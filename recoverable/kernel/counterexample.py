"""The check of a counterexample, in exact arithmetic."""

from fractions import Fraction
from functools import lru_cache
from itertools import product
from math import prod

from recoverable.kernel import laws
from recoverable.kernel.bits import Nodes
from recoverable.kernel.dag import SourceNodes, compile_model
from recoverable.kernel.errors import BreaksContext, Refused, TooLargeToCheck
from recoverable.kernel.observable import masks, sources_of
from recoverable.kernel.worlds import Conditional, Counterexample, World, level_numbers
from recoverable.model.contexts import TRUTH, Context, Tie
from recoverable.model.mgraph import Kind, Model
from recoverable.model.query import Query
from recoverable.tables.order import Axes, TooLargeError

_HIDDEN = (Kind.LATENT, Kind.CONFOUNDER)


def check_counterexample(model: Model, query: Query, counterexample: Counterexample) -> None:
    """Raise `Refused` unless the worlds are models of the graph that agree on every source, and
    differ on what was asked."""
    worlds = Worlds(model, counterexample)
    try:
        first, second = worlds.answers(query)
        for number, source in enumerate(sources_of(worlds.dag)):
            if not worlds.agree_on(source):
                where = f" in {source.name}" if source.name else ""
                if number and not source.name:
                    raise Refused("the two worlds differ on a population table")
                raise Refused(f"the two worlds give different observed data{where}")
    except ZeroDivisionError:
        raise BreaksContext("the worlds are compared where the query has no value") from None
    except TooLargeError:
        raise TooLargeToCheck("the worlds are too densely connected to check") from None
    if first == second:
        raise Refused(f"the two worlds agree on {query.text}")


class Worlds:
    """A counterexample's worlds, once they are known to be models of the graph.

    A node that they leave out is uniform and independent, except where `=>` forces it. So it
    adds to the data only noise, and a variable whose indicator is left out counts as seen. That
    would not be so of a forced variable, which reveals something of its cause: they must hold it.

    The arithmetic sees nodes by number, so a core that returns under other names is known again.
    """

    def __init__(self, model: Model, counterexample: Counterexample) -> None:
        self.model, self.counterexample = model, counterexample
        self.dag = dag = compile_model(model)
        first, second = counterexample.worlds
        self._alias = alias = {node: str(i) for i, node in enumerate({**first, **second})}
        for node in alias:
            if node not in model.graph:
                raise Refused(f"a world has a table for {node}, which is not in the model")
        if dag.exclusions:
            self._refuse_left_out()
        self.networks = (self._network(first), self._network(second))
        self.sizes, others = (
            {n: len(table.rows[0]) for n, table in world.items() if model.kind(n) not in _HIDDEN}
            for world in (first, second)
        )
        if self.sizes != others:
            raise Refused("the two worlds differ in their variables or their numbers of levels")
        self._present = dag.nodes(self.sizes)
        owners = {source.name for source in dag.sources}
        if unknown := (counterexample.own[0].keys() | counterexample.own[1].keys()) - owners:
            raise Refused(f"a world has tables for {min(unknown)}, which is not a source")

    def agree_on(self, source: SourceNodes) -> bool:
        """Say whether both worlds give the source exactly the same law."""
        first, second = (self._in_source(source, side) for side in (0, 1))
        if first == second:
            return True
        if (source.given | source.selection) & self._present:
            given = self._aliases(source.given | source.do)
            first, second = (
                laws.times_margin(first, second, given),
                laws.times_margin(second, first, given),
            )
        return laws.same_observed_law(first, second, *self.seen_in(source))

    def _in_source(self, source: SourceNodes, side: int) -> laws.Network:
        world, network = self.counterexample.worlds[side], self.networks[side]
        if not (self.dag.sources or self.dag.population or source.selection):
            return network  # the one table shows it all
        if own := self.counterexample.own[side].get(source.name):
            for node, table in own.items():
                if node not in world or not self.dag.nodes([node]) & source.own:
                    raise Refused(f"{source.name} cannot have a table of its own for {node}")
                if not table.rows or len(table.rows[0]) != len(world[node].rows[0]):
                    raise Refused(f"the table of {node} in {source.name} has other levels")
            network = tuple(
                self._table(node, own[node], world) if node in own else table
                for node, table in zip(world, network, strict=True)
            )
        do, selected = self._aliases(source.do), self._aliases(source.selection)
        return laws.under(network, do, selected, self._aliases(self._revealed(source)))

    def _revealed(self, source: SourceNodes) -> Nodes:
        """An indicator that the worlds leave out says something of those that force it."""
        return source.shown | source.do | self.dag.implying(source.shown & ~self._present)

    def seen_in(self, source: SourceNodes) -> tuple[Axes, laws.Masks]:
        """Return the nodes that the source shows, and each blank one with its indicator."""
        names, alias = self.dag.names, self._alias
        pairs = masks(self.dag, self._present & (source.masked | self.dag.indicators))
        seen = self._aliases(self._revealed(source) | source.selection)
        return seen, tuple([(alias[names[v]], alias[names[m]]) for v, m in pairs])

    def _aliases(self, nodes: Nodes) -> Axes:
        """Of those that the worlds have, in the order of `sizes`."""
        index = self.dag.index
        return tuple([self._alias[node] for node in self.sizes if nodes >> index[node] & 1])

    def levels(self, node: str) -> tuple[str, ...] | None:
        """Return the names of a node's levels, if it has any."""
        if self.model.kind(node) in (Kind.INDICATOR, Kind.SELECTION):
            return TRUTH
        return self.model.levels.get(node) or self.counterexample.levels.get(node)

    def point(self, query: Query) -> dict[str, int]:
        """Return the level of each of the query's nodes that the worlds have."""
        at, point = self.counterexample.at, {}
        for node in (*query.of, *query.given, *query.do):
            if node not in self.sizes:
                continue
            level, levels = at.get(node, 0), self.levels(node)
            if levels and node in query.values:
                if query.values[node] not in levels:
                    raise Refused(f"the worlds have no level {query.values[node]} of {node}")
                level = levels.index(query.values[node])
                if at.get(node, level) != level:
                    raise Refused(f"the worlds are not compared at the value of {node} asked for")
            if not 0 <= level < self.sizes[node]:
                raise Refused(f"{node} has no level number {level}")
            point[node] = level
        if self.model.rules:
            self._refuse_impossible(query, point)
        return point

    def _refuse_impossible(self, query: Query, point: dict[str, int]) -> None:
        dag, present = self.dag, self.dag.nodes(self.sizes)
        if dag.implied(present) & dag.nodes(query.of + query.given + query.do) & ~present:
            raise Refused("the worlds force an indicator of the query, and leave it out")
        values = dict(query.values)
        for node, level in point.items():
            if (levels := self.levels(node)) and not (query.mean and node in query.of):
                values[node] = levels[level]
        if not self.model.exclusions.can_occur(values, query.do):
            raise BreaksContext("the worlds are compared at values that cannot occur together")

    def _refuse_left_out(self) -> None:
        dag, world = self.dag, self.counterexample.worlds[0]
        reached = dag.named(dag.implied(dag.nodes(world)))
        for tail, head in [rule.edge for rule in self.model.rules[len(self.model.implications) :]]:
            if tail in reached and head not in world:
                raise BreaksContext(f"the worlds leave out {head}, which {tail} forces")

    def answers(self, query: Query) -> tuple[Fraction, Fraction]:
        """Return the query's value in each world, over the nodes that they have."""
        point = self.point(query)
        of, given, do = (
            tuple([(self._alias[node], point[node]) for node in nodes if node in point])
            for nodes in (query.of, query.given, query.do)
        )
        numbers = None
        if query.mean and of:
            numbers = level_numbers(self.levels(query.of[0]) or (), self.sizes[query.of[0]])
        question = laws.QueryAtLevels(of, given, do, numbers)
        answer = laws.odds_ratio_in if query.odds_ratio else laws.answer_in
        first, second = self.networks
        return answer(first, question), answer(second, question)

    def observed_law(self) -> dict[tuple[int, ...], Fraction]:
        """Return the probability of each row of levels, in the order of `sizes`; -1 is missing.

        It is that of a model with one table. With a selection node these are the selected rows,
        and its level is 0 in all of them.
        """
        source = sources_of(self.dag)[0]
        law = laws.observed_law(self._in_source(source, 0), *self.seen_in(source))
        share = sum(law.values())
        return {row: chance / share for row, chance in law.items()}

    def _network(self, world: World) -> laws.Network:
        for node, table in world.items():
            if not table.rows:
                raise Refused(f"the table of {node} is empty")
        return tuple([self._table(node, table, world) for node, table in world.items()])

    def _table(self, node: str, table: Conditional, world: World) -> laws.Scaled:
        parents, rows = table
        for parent in parents:
            if not self.model.graph.has_edge(parent, node):
                raise Refused(f"a world uses the edge {parent} -> {node}, which the model lacks")
            if parent not in world:
                raise Refused(f"{parent} is a parent of {node} in a world that has no table for it")
        if len(set(parents)) < len(parents):
            raise Refused(f"the table of {node} lists a parent twice")
        size, levels = len(rows[0]), self.levels(node)
        if levels and (size != len(levels) or size != len(set(levels))):
            raise Refused(f"the table of {node} does not have its {len(set(levels))} levels")
        if size == 1 and self.model.kind(node) not in _HIDDEN:  # a context would hold for everyone
            raise Refused(f"{node} has only one level")
        settings = prod([len(world[parent].rows[0]) for parent in parents])
        if len(rows) != settings or set(map(len, rows)) != {size}:
            raise Refused(f"the table of {node} has the wrong shape")
        ratios = tuple([cell.as_integer_ratio() for row in rows for cell in row])
        distribution = _distribution(ratios, size)
        if distribution is None:
            raise Refused(f"a row in the table of {node} is not a distribution")
        cells, scale = distribution
        free = self._unforced(node, table, world) if self.model.rules else None
        if 0 in (cells if free is None else free) and self.model.kind(node) not in _HIDDEN:
            raise Refused(f"the table of {node} is not strictly positive")
        for tie in self.model.ties_into.get(node, ()):
            if tie.tail in parents and self._acts(tie, table, world):
                raise BreaksContext(f"{tie.tail} acts on {node} where it has no effect")
        return laws.Scaled(tuple([self._alias[a] for a in (*parents, node)]), size, cells, scale)

    def _unforced(self, node: str, table: Conditional, world: World) -> list[Fraction] | None:
        """Return the cells of the rows that no rule forces, if the node has a rule."""
        forcing = []
        for when, then in [rule for rule in self.model.rules if rule.then.node == node]:
            if when.node not in table.parents:
                raise BreaksContext(f"the table of {node} lacks {when.node}, which forces it")
            forcing.append((table.parents.index(when.node), self._level(when), self._level(then)))
        if not forcing:
            return None
        cells: list[Fraction] = []
        settings = product(*[range(len(world[parent].rows[0])) for parent in table.parents])
        for setting, row in zip(settings, table.rows, strict=True):
            if not (forced := [level for place, at, level in forcing if setting[place] == at]):
                cells += row
            elif 1 not in [row[level] for level in forced]:
                raise BreaksContext(f"{node} may differ from the value that a rule forces")
        return cells

    def _acts(self, tie: Tie, table: Conditional, world: World) -> bool:
        """Return whether the table varies with the tie's tail, in the tie's context."""
        parents, rows = table
        tail, context = parents.index(tie.tail), tie.unless
        place, level = (
            (parents.index(context.node), self._level(context))
            if context.node in parents
            else (0, None)
        )
        settings = product(*[range(len(world[parent].rows[0])) for parent in parents])
        first: dict[tuple[int, ...], tuple[Fraction, ...]] = {}
        return any(
            first.setdefault(setting[:tail] + setting[tail + 1 :], row) != row
            for setting, row in zip(settings, rows, strict=True)
            if level in (None, setting[place])
        )

    def _level(self, context: Context) -> int:
        node, value = context
        levels = self.levels(node) or ()
        if value not in levels or len(levels) != len(self.counterexample.worlds[0][node].rows[0]):
            raise BreaksContext(f"the worlds do not say which level of {node} is {value}")
        return levels.index(value)


@lru_cache(maxsize=8192)
def _distribution(
    ratios: tuple[tuple[int, int], ...], size: int
) -> tuple[tuple[int, ...], int] | None:
    """Return the cells as integers with their common denominator, if each row is a distribution."""
    cells, scale = laws.scaled(ratios)
    totals = set(map(sum, zip(*[iter(cells)] * size, strict=True)))
    return (cells, scale) if totals == {scale} and min(cells) >= 0 else None
