"""What each method searches on, and how it weighs the edges that it finds."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from recoverable.commands.fit.counting import blanks_as_values
from recoverable.commands.fit.scoring import FitMethod, FitOptions, complete_rows
from recoverable.commands.learn import strength
from recoverable.commands.learn.columns import Nodes
from recoverable.commands.learn.constraints import Constraints, Graph
from recoverable.commands.learn.equivalence import Arc, arcs_of, without
from recoverable.commands.learn.orders import OrderSearch
from recoverable.commands.learn.priors import Scoring, edge_penalty
from recoverable.commands.learn.pruning import Pruning
from recoverable.commands.learn.regressions import RegressionScores
from recoverable.commands.learn.results import LearnedEdge
from recoverable.commands.learn.rivals import CLOSE, WITHIN_REACH, finalists, possible_arcs
from recoverable.commands.learn.scores import ParentScores
from recoverable.commands.learn.search import searches
from recoverable.commands.learn.structural_em import corrected_searches, families_of, is_tractable
from recoverable.data.networks.em import Tick
from recoverable.data.networks.families import Families
from recoverable.model.mgraph import Edge
from recoverable.model.names import quote
from recoverable.support.deadline import Deadline, OutOfTimeError
from recoverable.support.wording import abridged, plural

METHODS = (FitMethod.EM, FitMethod.AVAILABLE, FitMethod.AS_VALUE, FitMethod.COMPLETE)


class Learner:
    """The search for a graph by one method, and the weighing of its edges.

    `graph` is the best that has been found, and `finished` whether time was left for all.
    """

    def __init__(self, nodes: Nodes, constraints: Constraints, options: FitOptions) -> None:
        self.nodes, self.constraints, self.options = nodes, constraints, options
        self.graph, self.finished = constraints.required, True
        self._has_filled = self._on_all_rows = False
        self._corrects = options.method is FitMethod.EM and bool(nodes.indicator_of)
        self._rng = np.random.default_rng(options.seed)
        self._last: OrderSearch | None = None
        # Under every method, the causes of blanks are learned from the rows that show them.
        self._for_blanks = self._for_variables = Scoring.centred(nodes.sample, options.ess)
        if options.method is not FitMethod.EM:
            rows = nodes.sample
            if options.method is FitMethod.AS_VALUE:
                rows = blanks_as_values(rows)
            elif options.method is FitMethod.COMPLETE:
                rows = complete_rows(rows)
            self._for_variables = Scoring.even(rows, options.ess)
        self._scorings = dict.fromkeys(nodes.names, self._for_blanks)
        self._scorings |= dict.fromkeys(nodes.variables, self._for_variables)
        self._regressions: list[RegressionScores] = []
        if nodes.cuts and options.method is not FitMethod.AS_VALUE:
            each = {scoring: RegressionScores(scoring) for scoring in set(self._scorings.values())}
            self._regressions = [each[scoring] for scoring in self._scorings.values()]

    def search(self, deadline: Deadline, tick: Tick) -> None:
        """Search for the best graph until the search ends or the time is up."""
        try:
            for done, search in enumerate(self._searches(deadline), 1):
                self._last = search
                tick(done / (done + 5))  # the number of steps is not known beforehand
        except OutOfTimeError:
            self.finished = False
        self.graph = self._best

    def edges(self, deadline: Deadline, tick: Tick) -> list[LearnedEdge]:
        """Return the best graph's edges, each with its odds and whether its direction
        is settled.
        """
        names, sample, indicators = self.nodes.names, self.nodes.sample, self.nodes.indicators
        searched, self.finished = self.finished, False
        odds, possible = None, self.constraints.allowed  # until the rivals are known
        if searched:
            with suppress(OutOfTimeError):
                rivals = self._rivals(deadline)
                odds = self._final_odds(deadline, tick)
                rivals += [without(self.graph, {arc}) for arc in self._weak(odds, CLOSE)]
                possible = possible_arcs([self.graph, *rivals], self.constraints, deadline)
                self.finished = True
        odds = odds or self._on_seen_rows()
        return [
            LearnedEdge(
                names[a],
                names[b],
                odds[names[a], names[b]],
                settled=a in self.constraints.required[b] or not possible[b, a],
                required=a in self.constraints.required[b],
                implication=names[a] in indicators
                and bool((sample.codes(names[a]) <= sample.codes(names[b])).all()),
            )
            for a, b in arcs_of(self.graph)
        ]

    @property
    def notes(self) -> list[str]:
        method, rows = self.options.method, plural(self._for_variables.sample.counts.sum(), "row")
        notes = [f"Learned from {rows}, with the method {method} and the seed {self.options.seed}."]
        if not self.finished:
            yet = ", not yet corrected for the blanks" * (self._corrects and not self._has_filled)
            notes.append(f"Time ran out, and this is the best model so far{yet}; raise --timeout.")
        if self.nodes.cuts:
            how = "keep their values" if self._regressions else "are cut into classes"
            notes.append(f"These numbers {how}: {abridged(map(quote, self.nodes.cuts))}.")
        if self._corrects and not self._on_all_rows:
            notes.append("Each edge is weighed only on the rows that show its whole family.")
        if full := [
            name
            for name, parents in zip(self.nodes.names, self.graph, strict=True)
            if len(parents) == self.constraints.most_parents > 0
        ]:
            notes.append(
                f"--max-parents may have held back edges into {abridged(map(quote, full))}."
            )
        return notes

    @property
    def _best(self) -> Graph:
        return self._last.graph if self._last else self.graph

    @property
    def _families(self) -> Families:
        return families_of(self.graph, self.nodes.sample)

    def _searches(self, deadline: Deadline) -> Iterator[OrderSearch]:
        if self._regressions:
            yield from self._pruned_searches(deadline)
            return
        yield from searches(self._scores(), self.constraints, self.graph, self._rng, deadline)
        if self._corrects:
            start, rows = self._best, self._for_blanks
            for search in corrected_searches(rows, self.constraints, start, self._rng, deadline):
                self._has_filled = True
                yield search

    def _pruned_searches(self, deadline: Deadline) -> Iterator[OrderSearch]:
        """Search, rule out the edges that other nodes explain away, and search again."""
        while True:
            yield from searches(
                self._regressions, self.constraints, self.graph, self._rng, deadline
            )
            pruning = Pruning(self.nodes, self._regressions, self._best, self._corrects)
            if not (arcs := list(pruning.separable(self.constraints, deadline))):
                return
            allowed = self.constraints.allowed.copy()
            for a, b in arcs:
                allowed[a, b] = allowed[b, a] = False
            self.constraints = replace(self.constraints, allowed=allowed)

    def _on_seen_rows(self) -> dict[Edge, float]:
        """Return each edge's log odds, on the rows that show its whole family."""
        if not self._regressions:
            return strength.on_seen_rows(self._families, self._scorings)
        names, found = self.nodes.names, {}
        for a, b in arcs_of(self.graph):
            gain = self._regressions[b].gain(b, without(self.graph, {(a, b)})[b], a)
            found[names[a], names[b]] = gain - edge_penalty(len(names))
        return found

    def _scores(self) -> list[ParentScores]:
        each = {scoring: ParentScores(scoring) for scoring in set(self._scorings.values())}
        return [each[scoring] for scoring in self._scorings.values()]

    def _can_use_all_rows(self, deadline: Deadline) -> bool:
        is_em = self._corrects and not self._regressions
        return is_em and is_tractable(self._families, self.nodes.sample, deadline)

    def _rivals(self, deadline: Deadline) -> list[Graph]:
        """Return the graphs close to the best.

        One may prove better than `graph`, and take its place.
        """
        met = list(self._last.rivals(WITHIN_REACH, self._rng, deadline) if self._last else ())
        close = [graph for behind, graph in met if behind <= CLOSE]
        if self._can_use_all_rows(deadline):
            graphs = [self.graph, *(graph for _, graph in met)]
            self.graph, *others = finalists(graphs, self._for_blanks, deadline)
            close += others
        return close

    def _final_odds(self, deadline: Deadline, tick: Tick) -> dict[Edge, float]:
        """Return each edge's log odds on all rows.

        A node loses its weakest parent, for as long as only the filled values speak for that edge.
        """
        if not self._can_use_all_rows(deadline):
            return self._on_seen_rows()
        while True:
            odds: dict[Edge, float] = {}
            for edge, weight in strength.on_all_rows(self._families, self._for_blanks, deadline):
                odds[edge] = weight
                tick(len(odds) / sum(map(len, self.graph)))
            if not (weakest := {b: (a, b) for a, b in self._weak(odds, 0)}):
                self._on_all_rows = True
                return odds
            self.graph = without(self.graph, set(weakest.values()))

    def _weak(self, odds: dict[Edge, float], below: float) -> list[Arc]:
        """Return the arcs with such low odds that are not required, the weakest last."""
        names, required = self.nodes.names, self.constraints.required
        free = {
            (a, b): odds[names[a], names[b]] for a, b in arcs_of(self.graph) if a not in required[b]
        }
        return sorted((arc for arc in free if free[arc] < below), key=lambda arc: -free[arc])
