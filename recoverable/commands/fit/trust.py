"""Which learned tables to believe: whether each method is consistent for them."""

from functools import cached_property

from recoverable.commands.facts.mechanisms import is_mar
from recoverable.commands.fit.imputing import shown_biased
from recoverable.commands.fit.marks import (
    ALL_SEEN,
    Family,
    Mark,
    Trust,
    hidden_name,
    obstacle,
    on_seen_rows,
    own_gates,
)
from recoverable.commands.fit.scoring import FitMethod, Scored
from recoverable.data.networks.compiler import linked
from recoverable.data.networks.likelihood import outside_rows
from recoverable.data.networks.network import levels_of
from recoverable.kernel.dag import compile_model
from recoverable.model.names import quote
from recoverable.support.deadline import Deadline


def mark_tables(scored: Scored, deadline: Deadline) -> dict[str, Mark]:
    """Return, for each of the model's tables, whether the method's estimate of it can
    be trusted.
    """
    consistency, marks = _Consistency(scored), {}
    for node, family in scored.families.items():
        mark = consistency.of(family)
        # EM is as good as any method; another's own proof needs no verdict.
        is_em = scored.method is FitMethod.EM
        if is_em or mark.trust != Trust.TRUSTWORTHY:
            found = obstacle(scored.model, family, deadline)
            mark = found if found and (is_em or found.trust == Trust.NOT_RECOVERABLE) else mark
        marks[node] = mark
    return marks


class _Consistency:
    def __init__(self, scored: Scored) -> None:
        self.scored, self.model, self.dag = scored, scored.model, compile_model(scored.model)

    def of(self, family: Family) -> Mark:
        """Return the table's mark, provided that it is recoverable."""
        dag, node = self.dag, family[-1]
        own = own_gates(dag, family)
        match self.scored.method:
            case FitMethod.COMPLETE:
                return on_seen_rows(dag, family, dag.indicators | dag.selection)
            case _ if not own:
                return ALL_SEEN
            case FitMethod.AVAILABLE:
                return on_seen_rows(dag, family, own)
            case FitMethod.AS_VALUE if node in self.model.indicator_of:
                return Mark(
                    Trust.BIASED, f"it describes the proxy {quote(node)}*, not {quote(node)}"
                )
            case FitMethod.AS_VALUE:
                trust, reason = on_seen_rows(dag, family, own)
                proxy = "; rows for a missing parent describe its proxy"
                return Mark(trust, reason + proxy * (trust == Trust.TRUSTWORTHY))
            case FitMethod.IMPUTED:
                return (
                    on_seen_rows(dag, family, own) if own == dag.selection else self._imputed(node)
                )
        if latents := self._latents_linked[node]:
            reason = f"it is recoverable, but the fit assumes a number of levels for {latents}"
            return Mark(Trust.UNDECIDED, reason)
        return Mark(Trust.TRUSTWORTHY, "the observed law determines it")

    def _imputed(self, node: str) -> Mark:
        if self._ignorable and not self.dag.selection:
            return Mark(
                Trust.TRUSTWORTHY, "values are missing at random, as the imputation assumes"
            )
        assumption = "the imputation ignores why values are missing"
        if node in self._shown_biased:
            return Mark(Trust.BIASED, f"{assumption}, and a model of this graph shows the error")
        return Mark(Trust.UNDECIDED, f"{assumption}; no error was shown, nor ruled out")

    @cached_property
    def _shown_biased(self) -> set[str]:
        scored = self.scored
        return shown_biased(self.model, scored.families, scored.cover, levels_of(scored.sample))

    @cached_property
    def _latents_linked(self) -> dict[str, str]:
        """A wrong guess at a latent's levels spreads to the tables that blanks link it to."""
        hidden, found = set(self.dag.named(self.dag.hidden)), dict[str, str]()
        families, model = self.scored.families, self.model
        outside = outside_rows(families, model.selection, model.population)
        for group in linked(families, [*hidden, *model.indicator_of, *outside]):
            names = [hidden_name(self.model, node) for node in group if node in hidden]
            found |= dict.fromkeys(group, ", ".join(names))
        return found

    @cached_property
    def _ignorable(self) -> bool:
        """MAR, with no indicator among a variable's parents, which the imputation would lack."""
        parents = (n for name in self.model.variables for n in self.scored.families[name])
        return not self.dag.nodes(parents) & self.dag.indicators and is_mar(self.model)
