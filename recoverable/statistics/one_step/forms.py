"""Forms of a query's formula that suit estimation, read off the graph and proved by the kernel.

The shortest formula is seldom the best to estimate. Two forms are: a chain of regressions, and
such a chain in rows weighted by their chance of being seen.
"""

from itertools import product
from typing import NamedTuple

from sympy import Expr

from recoverable.formula.nodes import Event, Named, Ratio, SumOver, Term, Times
from recoverable.graph.separation import separated
from recoverable.kernel import observable
from recoverable.kernel.bits import Nodes, gather, members
from recoverable.kernel.dag import Dag, Target

ROWS_A_COEFFICIENT = 15  # for a covariate that is taken in for precision alone
WORTH_ROWS = 0.85  # a later chain must have this many more rows to come first
_MOST_VARIABLES = 400  # the search for a chain tests a separation for each pair


class Stage(NamedTuple):
    """P(head | given, do(actions)) is P(head | given, treated) where the `gates` are open."""

    head: Nodes
    given: Nodes
    treated: Nodes
    gates: Nodes


class Forms:
    def __init__(self, dag: Dag, target: Target) -> None:
        self._dag, self._target = dag, target

    def chain(self, covariates: Nodes, has_blanks: bool = True) -> list[Stage] | None:
        """Return sequential regressions on some of `covariates`, the outcome's first (Robins
        1986).
        """
        of, given, do = self._target[:3]
        covariates &= ~(of | given | do)
        if covariates.bit_count() > _MOST_VARIABLES:
            return None
        lasts = dict.fromkeys([1 << members(of)[-1], of])
        for last, in_causal_order in product(lasts, (False, True)):
            if stages := self._forward(covariates | of & ~last, last, has_blanks, in_causal_order):
                return self._pruned(stages, has_blanks)
        return None

    def formula(self, stages: list[Stage], law: Named | None = None, names: Nodes = 0) -> Expr:
        """Return a chain's formula: in the data's terms, or else in those of `law`, the joint of
        `names`.
        """
        parts: list[Expr] = []
        for head, given, treated, gates in stages:
            if law is None:
                parts.append(
                    Term(self._events(head, gates), self._events(given | treated | gates, gates))
                )
            else:
                above, below = (self._sum(law, names & ~(given | treated | h)) for h in (head, 0))
                parts.append(Ratio(above, below) if given | treated else above)
        summed = sum([stage.head for stage in stages]) & ~self._target.of
        return self._sum(parts[0] if len(parts) == 1 else Times(*parts), summed)

    def weighting(self, names: Nodes, helpful: Nodes = 0) -> Expr | None:
        """Return the joint of `names`, as the rows that show them over each indicator's propensity.

        A propensity also conditions on what it can of `helpful`, which sharpens the weights.
        """
        dag, kept, causes = self._dag, names, dict[int, Nodes]()
        while waiting := [m for m in members(self._gates(kept)) if m not in causes]:
            for node in waiting:
                causes[node] = markov_pillow(dag, node)
                kept |= causes[node]
        gates = self._gates(kept)
        if dag.selection or names & gates or kept.bit_count() > _MOST_VARIABLES:
            return None
        divisors = []
        for node, given in causes.items():
            bit, open_ = 1 << node, dag.implying(self._gates(given) | given & gates)
            if open_ & bit or not separated(dag, bit, open_ & ~given, given):
                return None
            for other in members(helpful & ~given):
                costs_rows = self._gates(1 << other) & ~open_
                if not costs_rows and separated(dag, bit, 1 << other, given | open_):
                    given, kept = given | 1 << other, kept | 1 << other
            divisors.append(Term(self._events(bit, bit), self._events(given | open_, open_)))
        rows: Expr = Term(self._events(kept | gates, gates))
        if divisors:
            rows = Ratio(rows, divisors[0] if len(divisors) == 1 else Times(*divisors))
        return self._sum(rows, kept & ~names & ~gates)

    def _forward(
        self, waiting: Nodes, last: Nodes, has_blanks: bool, in_causal_order: bool
    ) -> list[Stage] | None:
        """Take the variables in turn, by default first those that cost the fewest rows."""
        stages: list[Stage] = []
        past = self._target.given
        while waiting or last:
            choices = [1 << node for node in members(waiting or last)]
            if not in_causal_order:
                choices.sort(key=lambda bit: self._cost(bit, past, has_blanks))
            found = (self._stage(bit, past, has_blanks) for bit in choices)
            if (stage := next(filter(None, found), None)) is None:
                return None
            past, waiting, last = past | stage.head, waiting & ~stage.head, last & ~stage.head
            if stages and stages[-1][2:] == stage[2:]:
                stage = stages[-1]._replace(head=stages.pop().head | stage.head)
            stages.append(stage)
        return stages

    def _cost(self, head: Nodes, past: Nodes, has_blanks: bool) -> tuple[int, ...]:
        treated = self._dag.ancestors(head | past) & self._target.do
        return treated.bit_count(), self._gates_of(head | past | treated, has_blanks).bit_count()

    def _gates_of(self, nodes: Nodes, has_blanks: bool) -> Nodes:
        if not has_blanks or any(not nodes & ~table for table in self._dag.population):
            return 0
        return self._gates(nodes)

    def _gates(self, nodes: Nodes) -> Nodes:
        return observable.gates(self._dag, nodes)

    def _stage(self, head: Nodes, given: Nodes, has_blanks: bool) -> Stage | None:
        """By rules 2 and 3 of the do-calculus, and then rule 1 for the gates."""
        dag, do = self._dag, self._target.do
        least = dag.ancestors(head | given) & do
        wider = dag.ancestors(self._gates_of(head | given | least, has_blanks)) & do | least
        for treated in dict.fromkeys([least, wider]):
            gates = self._gates_of(head | given | treated, has_blanks)
            if (
                not gates & (head | given | do)
                and separated(dag, head, treated, given, no_in=do & ~treated, no_out=treated)
                and separated(dag, head, gates, given | treated)
            ):
                return Stage(head, given, treated, gates)
        return None

    def _pruned(self, stages: list[Stage], has_blanks: bool) -> list[Stage]:
        """From the outcome back, drop each condition that the graph shows to be of no use."""
        dag, do = self._dag, self._target.do
        needed, kept = self._target.of, []
        for stage in reversed(stages):
            if not (head := stage.head & needed):
                continue
            stage, needed = stage._replace(head=head), needed & ~head
            for node in reversed(members(stage.given & ~needed)):
                given = stage.given & ~(1 << node)
                if separated(dag, head, 1 << node, given | do, no_in=do):
                    stage = self._stage(head, given, has_blanks) or stage
            for node in members(stage.treated):
                treated = stage.treated & ~(1 << node)
                gates = self._gates_of(head | stage.given | treated, has_blanks)
                if separated(
                    dag, head, 1 << node | stage.gates & ~gates, stage.given | treated | gates
                ):
                    stage = stage._replace(treated=treated, gates=gates)
            kept.append(stage)
            needed |= stage.given & ~self._target.given
        return kept

    def _events(self, nodes: Nodes, gates: Nodes) -> list[Event]:
        """Treatments first and gates last, as the search writes them."""
        dag, do = self._dag, self._target.do
        plain = members(nodes & do) + members(nodes & ~do & ~gates)
        events = [Event(dag.names[i], bool(gates & dag.indicators_for(1 << i))) for i in plain]
        held = members(nodes & gates)
        return events + [Event(dag.names[i], value=1 << i == dag.selection) for i in held]

    def _sum(self, body: Expr, over: Nodes) -> Expr:
        return SumOver(body, map(Event, self._dag.named(over))) if over else body


def markov_pillow(dag: Dag, node: int) -> Nodes:
    """Return the nodes that separate this one from all earlier ones: its district among them, and
    that district's parents.
    """
    earlier = ~dag.descendants(1 << node)
    district = frontier = 1 << node
    while frontier:
        near = gather(dag.parents, frontier) & dag.hidden | gather(
            dag.children, frontier & dag.hidden
        )
        frontier = near & earlier & ~district
        district |= frontier
    return (district | gather(dag.parents, district)) & ~dag.hidden & ~(1 << node)
