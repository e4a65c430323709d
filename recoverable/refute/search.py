"""The search for a counterexample.

First come the `constructions`, which fit graphs of any size. Then `shrinking` cuts the graph down
to a core that still has no formula, and `numerical` solves that. The kernel checks each result.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from warnings import warn

from recoverable.kernel.counterexample import check_counterexample
from recoverable.kernel.dag import Dag, compile_model
from recoverable.kernel.errors import BreaksContext, Refused, TooLargeToCheck
from recoverable.kernel.worlds import Counterexample
from recoverable.model.mgraph import Model
from recoverable.model.names import listed
from recoverable.model.query import Query
from recoverable.refute import contexts, gating, latents, reasons
from recoverable.refute.constructions.censoring import censoring, upstream_censoring
from recoverable.refute.constructions.chains import chains
from recoverable.refute.constructions.colluding_paths import colluding_paths
from recoverable.refute.constructions.hedges import hedges
from recoverable.refute.constructions.sources import across_sources
from recoverable.refute.cores import CoreSearch
from recoverable.refute.levels import short_of_levels, with_levels
from recoverable.refute.worlds import Conjecture, UnbuildableError
from recoverable.support.deadline import Deadline

# Each yields counterexamples, simplest first, for a graph whose latents have no parents.
_CONSTRUCTIONS = (hedges, censoring, colluding_paths, chains, upstream_censoring)


class OtherLevelsError(Exception):
    """Counterexamples were found, so there is no formula, but none on the declared levels."""


def find_counterexample(
    model: Model, query: Query, deadline: Deadline, effort: int = 0, most_levels: int = 12
) -> Counterexample | None:
    """Return two worlds that no data can tell apart and that differ on `query`, by the exact
    checker.

    A low `most_levels` shortens the numerical part. None is no evidence of a formula.
    """
    refuter = Refuter(model, query, deadline, most_levels)
    candidates = chain(refuter.constructed(), refuter.solved(effort))
    found = next((worlds for worlds in candidates if _is_accepted(model, query, worlds)), None)
    if not found and refuter.other_levels:
        raise OtherLevelsError(refuter.other_levels)
    return found


class Refuter:
    """Yields worlds for the kernel to check.

    `other_levels` says so if counterexamples were found on other levels than those declared.
    """

    def __init__(
        self, model: Model, query: Query, deadline: Deadline, most_levels: int = 12
    ) -> None:
        self.model, self.query, self.deadline = model, query, deadline
        self.whole = whole = compile_model(model)
        self._projected = latents.projected(whole)
        self.dag, self.target = contexts.at_values_of(self._projected, query), whole.target(query)
        declared = {whole.index[name]: len(levels) for name, levels in model.levels.items()}
        self.cores = CoreSearch(self.dag, self.target, declared, most_levels, deadline)
        self.other_levels = ""

    def constructed(self) -> Iterator[Counterexample]:
        """Yield the counterexamples that the constructions give."""
        graphs = [contexts.untied(self.dag)] * bool(self.model.ties) + [self.dag]
        built = (build(d, self.target, self.deadline) for d in graphs for build in _CONSTRUCTIONS)
        found: Iterator[Counterexample] = chain.from_iterable(built)
        if self.dag.sources:
            found = across_sources(self.dag, self.target, found, self.deadline)
        return self._in_the_model(found)

    def solved(self, effort: int) -> Iterator[Counterexample]:
        """Yield the counterexamples found numerically.

        Each `effort` takes up where the one before stopped.
        """
        return self._in_the_model(self.cores.candidates(effort))

    @staticmethod
    def report(found: Counterexample, refusal: Refused) -> None:
        """Warn of a fault in a construction, which fails a test. The search goes on."""
        if not isinstance(found, Conjecture) and not isinstance(
            refusal, TooLargeToCheck | BreaksContext
        ):
            warn(f"a counterexample was built wrongly: {refusal}", RuntimeWarning, stacklevel=1)

    def _in_the_model(self, candidates: Iterable[Counterexample]) -> Iterator[Counterexample]:
        model, query, whole, target = self.model, self.query, self.whole, self.target
        for found in candidates:
            asked = [n for n in (*query.of, *query.given, *query.do) if n in found.worlds[0]]
            found = replace(found, at={node: found.at.get(node, 0) for node in asked})
            # A forced indicator that the search left out may show a source more than it assumed,
            # or fix the cell that the query names.
            if (
                gating.mixes_rows(whole, target)
                or (whole.coupled and (whole.sources or query.values))
                or whole.contexts
            ):
                found = Conjecture(**vars(found))
            lacking = short_of_levels(model, found)
            is_guess = isinstance(found, Conjecture)  # the kernel may refuse it while it is built
            with suppress(UnbuildableError, Refused if is_guess else BreaksContext):
                if self._projected is not whole:
                    found = latents.restored(whole, found, self.deadline)
                found = contexts.with_context_nodes(whole, _blamed(whole, found))
                found = gating.restored(whole, target, found)
                if lacking:
                    self._note_other_levels(found, lacking)
                elif whole.contexts:
                    yield contexts.keeping_to_contexts(model, with_levels(model, query, found))
                else:
                    yield with_levels(model, query, found)

    def _note_other_levels(self, found: Counterexample, lacking: list[str]) -> None:
        """A formula may rely on the declared levels of a context, so other levels tell nothing."""
        if not (self.other_levels or self.whole.contexts) and _is_accepted(
            replace(self.model, levels={}), replace(self.query, values={}, mean=False), found
        ):
            self.other_levels = (
                "no formula holds on all domains, but the counterexample that shows it "
                f"needs more levels of {listed(lacking)} than the model declares"
            )


def _is_accepted(model: Model, query: Query, found: Counterexample) -> bool:
    try:
        check_counterexample(model, query, found)
    except Refused as refusal:
        Refuter.report(found, refusal)
        return False
    return True


def _blamed(dag: Dag, found: Counterexample) -> Counterexample:
    edges = {(p, n): None for world in found.worlds for n, t in world.items() for p in t.parents}
    blame = tuple(edges)
    return replace(found, blame=blame, reason=found.reason + reasons.ignored(dag, blame))
