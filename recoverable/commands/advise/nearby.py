"""Recoverable queries close to one that is not."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from recoverable.answer.answer import Answer, Verdict
from recoverable.commands.advise.effort import Effort
from recoverable.commands.advise.repairs import blame
from recoverable.commands.advise.results import Repair, RepairKind
from recoverable.commands.advise.subsets import minimal
from recoverable.kernel.dag import compile_model
from recoverable.kernel.observable import gates
from recoverable.language.parse import parse_query
from recoverable.language.writer import edited_text, query_text
from recoverable.model.names import listed, quote
from recoverable.model.query import Query
from recoverable.support.errors import ModelError

_MOST_FROM_ONE_EDIT = 5


def ask_nearly(answer: Answer, effort: Effort) -> Iterator[Repair]:
    """Yield queries with one name added, moved or dropped."""
    nearby = _Nearby(answer, effort)
    return islice(nearby.confirmed(nearby.one_edit()), _MOST_FROM_ONE_EDIT)


def ask_less(answer: Answer, effort: Effort) -> Iterator[Repair]:
    """Yield queries that give up the intervention, several variables or part of the population."""
    nearby = _Nearby(answer, effort)
    return nearby.confirmed(nearby.last_resorts())


class _Nearby:
    def __init__(self, answer: Answer, effort: Effort) -> None:
        self.model, self.query, self.effort = answer.model, answer.query, effort
        dag, query = compile_model(self.model), answer.query
        self.asked = {*query.of, *query.given, *query.do}
        asked = dag.nodes(self.asked)
        self.relevant = dag.named(dag.ancestors(asked | gates(dag, asked)))
        # The counterexample survives an edit that touches none of its nodes.
        self.suspects = {node for edge in blame(answer) for node in edge} or set(self.relevant)

    def one_edit(self) -> Iterator[tuple[Query | None, str]]:
        of, given, do = self.query.of, self.query.given, self.query.do
        for name in self.model.variables:
            if name in self.suspects and name not in self.asked:
                meaning = f"within levels of {quote(name)}{self._caveat([name])}"
                yield self._edited(given=(*given, name)), meaning
        for name in [name for name in of if name in self.suspects and len(of) > 1]:
            rest = _without(of, [name])
            yield self._edited(rest, (*given, name)), f"within levels of {quote(name)}"
            yield self._edited(rest), f"without {quote(name)}"
        for name in [name for name in given if name in self.suspects]:
            yield self._edited(given=_without(given, [name])), f"regardless of {quote(name)}"
        for name in [name for name in do if name in self.suspects and len(do) > 1]:
            yield self._edited(do=_without(do, [name])), f"leaving {quote(name)} as it is"
        if len(of) == 1 and not do and not (self.query.mean or self.query.is_summary):
            for name in [name for name in given if name in self.model.variables]:
                turned = self._edited((name,), (*of, *_without(given, [name])))
                yield turned, "the other way round, which has the same odds ratios"
                text = query_text((*of, name), _without(given, [name]), odds_ratio=True)
                yield self._parsed(text), "the odds ratios alone"

    def last_resorts(self) -> Iterator[tuple[Query | None, str]]:
        of, given, do = self.query.of, self.query.given, self.query.do
        if do:
            yield self._edited(given=(*do, *given), do=()), "an association, and not the effect"
        if len(of) > 2:
            partly = sorted(of, key=lambda name: name not in self.model.indicator_of)
            gone = minimal(partly, lambda some: self._works(self._edited(_without(of, some))))
            yield self._edited(_without(of, gone)), f"without {listed(gone)}"
        indicator_of = self.model.indicator_of
        indicators = dict.fromkeys(indicator_of[n] for n in self.relevant if n in indicator_of)
        losses = {indicator_of[time] for time in self.model.censored}
        free = sorted(
            _without(list(indicators), self.asked | losses), key=lambda m: m not in self.suspects
        )
        if free and self._works(self._among_seen(free)):
            held = minimal(free, lambda some: self._works(self._among_seen(some)))
            seen = listed(name for name, indicator in indicator_of.items() if indicator in held)
            meaning = f"only about those with {seen} recorded{self._caveat(held)}"
            yield self._among_seen(held), meaning

    def confirmed(self, candidates: Iterator[tuple[Query | None, str]]) -> Iterator[Repair]:
        for query, meaning in candidates:
            if query is None or not self._works(query):
                continue
            answer = self.effort.check(self.model, query)
            if answer.verdict == Verdict.RECOVERABLE:
                yield Repair(RepairKind.ASK, (query.text,), f"Ask {query.text}: {meaning}.", answer)

    def _caveat(self, conditions: list[str]) -> str:
        dag = compile_model(self.model)
        is_affected = dag.ancestors(dag.nodes(conditions)) & dag.nodes(self.query.do)
        return ". The treatment affects who they are, so a contrast is no causal effect" * bool(
            is_affected
        )

    def _works(self, query: Query | None) -> bool:
        return query is not None and self.effort.promising(self.model, query)

    def _among_seen(self, indicators: list[str]) -> Query | None:
        return self._edited(given=(*self.query.given, *indicators), false=indicators)

    def _edited(
        self,
        of: Sequence[str] | None = None,
        given: Sequence[str] | None = None,
        do: Sequence[str] | None = None,
        false: Sequence[str] = (),
    ) -> Query | None:
        """Return the query with these parts replaced, or None if that is no query."""
        query = self.query
        edited = replace(
            query,
            of=query.of if of is None else tuple(of),
            given=query.given if given is None else tuple(given),
            do=query.do if do is None else tuple(do),
            values={**query.values, **dict.fromkeys(false, "false")},
        )
        return self._parsed(edited_text(self.model, edited))

    def _parsed(self, text: str) -> Query | None:
        with suppress(ModelError):
            return parse_query(self.model, text)
        return None


def _without(names: Sequence[str], gone: Sequence[str] | set[str]) -> tuple[str, ...]:
    gone = set(gone)
    return tuple([name for name in names if name not in gone])
