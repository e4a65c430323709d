"""A counterexample as blocks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Context, Decimal
from fractions import Fraction
from functools import partial
from itertools import count, product
from math import prod

from recoverable.answer.sentences import in_notation, level_text, node_text
from recoverable.formula.notation import Notation
from recoverable.kernel.counterexample import Worlds
from recoverable.kernel.summaries import refuted_query
from recoverable.kernel.worlds import Counterexample, World
from recoverable.model.mgraph import Kind, Model
from recoverable.model.names import listed, quote
from recoverable.model.query import Query
from recoverable.show import blocks as b
from recoverable.support.wording import abridged

Setting = tuple[tuple[str, int], ...]

# What a reader can check by hand.
_MOST_TABLE_ROWS = 24
_MOST_LAW_ROWS = 36
_LARGEST_DENOMINATOR = 9999
_MOST_NAMED = 12


class CounterexampleView:
    """A counterexample for a reader to check. `responses` is from `printer.response_names`."""

    def __init__(
        self,
        model: Model,
        query: Query,
        counterexample: Counterexample,
        responses: Mapping[str, str],
    ) -> None:
        self.responses = responses
        self.model, self.found = model, counterexample
        self.query = refuted_query(model, query, counterexample)
        self._asked_first = query
        self.worlds = counterexample.worlds
        self.checked = Worlds(model, counterexample)
        self.nodes = list({**self.worlds[0], **self.worlds[1]})
        unnamed = [node for node in self.nodes if model.kind(node) is Kind.CONFOUNDER]
        spare = (
            name for i in count(len(unnamed) > 1) if (name := f"U{i or ''}") not in model.graph
        )
        # A short name for each unnamed hidden cause.
        self.aliases = dict(zip(unnamed, spare, strict=False))

    def blocks(
        self, in_full: bool, shown: Sequence[tuple[Query, Counterexample]]
    ) -> Iterator[b.Block]:
        """Yield the reason, the edges to blame and the two worlds, but not what is
        `shown` already.
        """
        found = self.found
        same = next(
            (
                (q, other)
                for q, other in shown
                if (other.worlds, other.own) == (self.worlds, found.own)
            ),
            None,
        )
        if found.reason and not (same and same[1].reason == found.reason):
            yield self._prose(found.reason)
        if self._asked_first.is_summary:
            yield b.Prose(
                "The worlds differ on the distribution that the query is read from, and the graph "
                "allows their levels to be any numbers."
            )
        if losses := [
            self.model.indicator_of[t]
            for t in self.model.censored
            if self.model.indicator_of[t] in self.nodes
        ]:
            lost = ", ".join([f"{quote(name)}=true" for name in losses])
            yield self._prose(f"In them, a person is lost at the start if {lost}, or else never.")
        if found.blame:
            edges = abridged(edges_in_words(self.model, found), _MOST_NAMED)
            yield self._prose(f"Edges to blame: {edges}")
        if same:
            yield self._answers(f"The two worlds shown for {same[0].text} differ here too:")
        elif in_full or self.has_small_tables:
            yield from self._worlds()
        else:
            nodes = abridged(map(quote, self.checked.sizes), _MOST_NAMED)
            yield self._answers(
                f"Two worlds on {nodes} give exactly the same observed data, but different "
                "answers (--explain prints their tables):"
            )
        yield from self._left_out()

    def _left_out(self) -> Iterator[b.Prose]:
        """Say why the worlds are compared on fewer nodes than the query names."""
        query, sizes = self.query, self.checked.sizes
        of, others = (
            abridged([quote(node) for node in nodes if node not in sizes], _MOST_NAMED)
            for nodes in (query.of, query.given + query.do)
        )
        if others:
            lead = "That is enough" if self._asked_first.is_summary else "That is the query"
            yield self._prose(f"{lead}: each world has the same answer at every value of {others}.")
        if of:
            yield self._prose(
                f"The query is that times the probability of {of}, which is the same in both."
            )

    def _said(self, sentence: str) -> tuple[b.Inline, ...]:
        return in_notation(sentence, self.model, self.responses)

    def _prose(self, sentence: str) -> b.Prose:
        return b.Prose(self._said(sentence))

    def _worlds(self) -> Iterator[b.Block]:
        model = self.model
        yield self._tables("These two worlds both fit the graph:", self.worlds, self.nodes)
        for cause in self.aliases:
            members = listed(model.graph.succ[cause])
            yield b.Prose(
                (
                    b.Math(partial(self._column, cause)),
                    *self._said(f" is the hidden common cause of {members}."),
                )
            )
        if not self.checked.sizes.keys() >= {*model.variables, *model.indicators}:
            forced = ", but for the blanks that => forces" * bool(model.implications)
            yield b.Prose(f"Every other node is uniform, and independent of these{forced}.")
        if tables := [t for t in model.population if not self.checked.sizes.keys().isdisjoint(t)]:
            known = abridged([f"P({listed(table)})" for table in tables], _MOST_NAMED)
            yield self._prose(f"They agree on what is known for everyone: {known}.")
        if model.sources:
            yield from self._in_sources()
        elif self.has_small_law:
            selected = model.selection in self.checked.sizes
            among = f", where {quote(model.selection or '')}=true" if selected else ""
            yield self._observed_law(f"They give the same observed data{among}:")
            yield self._answers("But they give different answers:")
        else:
            yield self._answers("They give exactly the same observed data, but different answers:")

    def _in_sources(self) -> Iterator[b.Block]:
        """Yield each source's own tables, and then the law on which the worlds agree there."""
        first, second = self.found.own
        for source in self.checked.dag.sources:
            name = quote(source.name)
            own = first.get(source.name, {}), second.get(source.name, {})
            nodes = list({**own[0], **own[1]})
            if nodes and all(len(set(row)) == 1 for w in own for t in w.values() for row in t.rows):
                verb = "is" if len(nodes) == 1 else "are"
                yield self._prose(f"In {name}, {listed(nodes)} {verb} uniform in both worlds.")
            elif nodes:
                worlds = {**self.worlds[0], **own[0]}, {**self.worlds[1], **own[1]}
                yield self._tables(f"In {name}, these tables stand instead:", worlds, nodes)
        yield self._answers("They agree exactly on every source, but give different answers:")

    @property
    def has_small_tables(self) -> bool:
        rows = [
            [
                row
                for part in (world, *own.values())
                for table in part.values()
                for row in table.rows
            ]
            for world, own in zip(self.worlds, self.found.own, strict=True)
        ]
        return max(map(len, rows)) <= _MOST_TABLE_ROWS and all(
            cell.denominator <= _LARGEST_DENOMINATOR for row in rows[0] + rows[1] for cell in row
        )

    @property
    def has_small_law(self) -> bool:
        indicator_of, sizes = self.model.indicator_of, self.checked.sizes
        patterns = {
            node: size for node, size in sizes.items() if indicator_of.get(node) not in sizes
        }
        for node in sizes.keys() - patterns.keys():
            patterns[indicator_of[node]] = (patterns[indicator_of[node]] - 1) * sizes[node] + 1
        return prod(patterns.values()) <= _MOST_LAW_ROWS

    def _tables(self, caption: str, worlds: Sequence[World], nodes: Iterable[str]) -> b.Table:
        """Return each row of each table, with the two worlds side by side."""
        rows = []
        for node in nodes:
            first, second = (dict(self._rows(world, node, worlds)) for world in worlds)
            for given, size in first | second:
                cells = [_numbers(side.get((given, size), ())) for side in (first, second)]
                term = b.Math(partial(self._term, node, given))
                rows.append([term, b.Math(partial(self._levels, node, range(size))), *cells])
        return b.Table(["", "levels", "world 1", "world 2"], rows, caption=caption)

    def _rows(
        self, world: World, node: str, worlds: Sequence[World]
    ) -> Iterator[tuple[tuple[Setting, int], Sequence[Fraction]]]:
        """Yield the table's rows, on the node's parents in either world so that they line up."""
        if node not in world:
            return
        own, rows = world[node]
        named = [parent for each in worlds if node in each for parent in each[node].parents]
        size = {parent: len(world[parent].rows[0]) for parent in named if parent in world}
        row_at = dict(zip(product(*[range(size[parent]) for parent in own]), rows, strict=True))
        for setting in product(*map(range, size.values())):
            at = dict(zip(size, setting, strict=True))
            yield (tuple(at.items()), len(rows[0])), row_at[tuple([at[p] for p in own])]

    def _observed_law(self, caption: str) -> b.Table:
        law = self.checked.observed_law()
        nodes = {i: n for i, n in enumerate(self.checked.sizes) if n != self.model.selection}
        rows = [
            [b.Math(partial(self._levels, node, [row[i]])) for i, node in nodes.items()]
            + [_numbers([law[row]])]
            for row in sorted(law, key=lambda row: [(level < 0, level) for level in row])
        ]
        names = [b.Math(partial(self._column, node)) for node in nodes.values()]
        return b.Table([*names, "both worlds"], rows, caption=self._said(caption))

    def _answers(self, caption: str) -> b.Table:
        values = self.checked.answers(self.query)
        if self.query.odds_ratio:
            caption = f"{caption[:-1]} (each level is set against the variable's first):"
        if all(value.denominator <= _LARGEST_DENOMINATOR for value in values):
            cells = [_numbers([value]) for value in values]
        else:
            cells = [b.Math(partial(_roughly, rounded)) for rounded in _told_apart(*values)]
        rows = [[b.Math(self._asked), *cells]]
        return b.Table(["", "world 1", "world 2"], rows, caption=self._said(caption))

    def _asked(self, notation: Notation) -> str:
        """Return the query where the worlds differ, on the nodes that they have."""
        query, point = self.query, self.checked.point(self.query)
        of, given, do = (
            self._settings([(node, point[node]) for node in nodes if node in point], notation)
            for nodes in (query.of, query.given, query.do)
        )
        given[:0] = [f"{notation.do}({', '.join(do)})"] * bool(do)
        if query.mean:
            asked = notation.listing(f"{notation.mean}[", [notation.name(query.of[0])], "]", given)
        else:
            sign = notation.odds_ratio if query.odds_ratio else "P"
            asked = notation.listing(f"{sign}(", of, ")", given)
        fits = asked.width < notation.width * 0.7
        return asked.flat if fits else notation.prose("the query at one point")

    def _term(self, node: str, given: Setting, notation: Notation) -> str:
        head = self._name(node, notation)
        return notation.listing("P(", [head], ")", self._settings(given, notation)).flat

    def _column(self, node: str, notation: Notation) -> str:
        return self._name(node, notation, self.model.indicator_of.get(node) in self.checked.sizes)

    def _name(self, node: str, notation: Notation, is_proxy: bool = False) -> str:
        return node_text(self.aliases.get(node, node), is_proxy, None, self.responses, notation)

    def _settings(self, setting: Iterable[tuple[str, int]], notation: Notation) -> list[str]:
        return [
            self._name(node, notation) + notation.equals + self._levels(node, [level], notation)
            for node, level in setting
        ]

    def _levels(self, node: str, indices: Iterable[int], notation: Notation) -> str:
        names = self.checked.levels(node)
        return ", ".join(
            notation.prose("missing")
            if i < 0
            else level_text(node, names[i] if names else str(i), self.responses, notation)
            for i in indices
        )


def edges_in_words(model: Model, counterexample: Counterexample) -> list[str]:
    """Return the edges to blame as the model language writes them, so with `A <-> B` as one."""
    words = []
    confounded: dict[str, list[str]] = {}
    for tail, head in counterexample.blame:
        if model.kind(tail) is Kind.CONFOUNDER:
            confounded.setdefault(tail, []).append(quote(head))
        else:
            arrow = "=>" if (tail, head) in model.implications else "->"
            words.append(f"{quote(tail)} {arrow} {quote(head)}")
    return words + [" <-> ".join(heads) for heads in confounded.values() if len(heads) > 1]


def _numbers(values: Sequence[Fraction]) -> b.Math:
    return b.Math(lambda _: ", ".join(map(str, values)))


def _roughly(decimal: str, notation: Notation) -> str:
    return notation.roughly + decimal


def _told_apart(first: Fraction, second: Fraction) -> list[str]:
    """Return decimals with four significant digits, or as many more as it takes for them
    to differ.
    """
    digits = 4
    while True:
        rounded = [
            Context(digits).divide(Decimal(value.numerator), value.denominator)
            for value in (first, second)
        ]
        if rounded[0] != rounded[1] or first == second:
            return [f"{number:g}" for number in rounded]
        digits += 1 + digits // 8
