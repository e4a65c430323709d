"""MCAR, MAR or MNAR: for one variable (Poole and Mackworth) and for the model (Mohan and Pearl).

An indicator that `=>` does not force true stands in a row that shows the variables before it. So it
may depend on those, and still be missing at random in Rubin's sense. With a selection node, all
is judged within the sample. An indicator may also depend on any proxy, which every row shows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from recoverable.commands.facts.words import some_names
from recoverable.graph.paths import open_path, path_text
from recoverable.graph.separation import connected, separated
from recoverable.kernel.bits import Nodes, gather, members
from recoverable.kernel.dag import Dag, compile_model
from recoverable.model.any_order import in_any_order
from recoverable.model.mgraph import Model
from recoverable.model.names import quote


class Independence(NamedTuple):
    left: Nodes
    right: Nodes
    given: Nodes


@dataclass(frozen=True)
class Mechanism:
    """How values go missing, in one variable or (if `variable` is None) in the whole model.

    Each path is one that breaks that condition, and is None where the condition holds. For one
    variable the two are not nested: conditioning on a collider can break MAR and leave MCAR.
    """

    variable: str | None
    indicator: str | None
    mcar_path: str | None
    mar_path: str | None
    is_monotone: bool = False
    is_selected: bool = False
    uses_proxies: bool = False

    @property
    def mcar(self) -> bool:
        return self.mcar_path is None

    @property
    def mar(self) -> bool:
        return self.mar_path is None

    @property
    def label(self) -> str:
        return "MCAR" if self.mcar else "MAR" if self.mar else "MNAR"

    @property
    def reason(self) -> str:
        """Why the label is what it is, without the label itself."""
        return self.reasons[not self.mcar].partition(": ")[2]

    @property
    def reasons(self) -> tuple[str, str]:
        """Why it is or is not MCAR, and the same for MAR."""
        seen = "what is seen before dropout" if self.is_monotone else "the fully observed variables"
        seen = "what was recorded" if self.uses_proxies else seen
        if self.variable is not None and self.indicator is not None:
            mcar = f"{quote(self.variable)} ⟂ {quote(self.indicator)}"
            mar = f"{quote(self.variable)} ⟂ dropping out" if self.is_monotone else mcar
            mar += f" given {seen}"
        else:
            mcar = "the indicators ⟂ all variables"
            mar = "the indicators ⟂ the partly observed variables, given the fully observed"
            if self.is_monotone:
                mar = "each blank follows from another, or depends only on what is seen by then"
            if self.uses_proxies:
                mar = "each blank depends only on what was recorded"
        where = ", in the sample" * self.is_selected
        return (
            (f"MCAR: {mcar}" if self.mcar else f"not MCAR: {self.mcar_path} is open") + where,
            (f"MAR: {mar}" if self.mar else f"not MAR: {self.mar_path} is open given {seen}")
            + where,
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the mechanism as JSON."""
        return {
            "fact": "model" if self.variable is None else "variable",
            "variable": self.variable,
            "indicator": self.indicator,
            "mechanism": self.label,
            "mcar": self.mcar,
            "mar": self.mar,
            "mcar_path": self.mcar_path,
            "mar_path": self.mar_path,
            "reasons": list(self.reasons),
        }


@dataclass(frozen=True)
class SelectionFact:
    """Given the variables that it `depends_on`, selection is independent of all the others.

    Each of the `unbiased` is independent of it outright.
    """

    node: str
    depends_on: tuple[str, ...]
    unbiased: tuple[str, ...]
    reasons: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """Return the fact as JSON."""
        lists = {key: list(vars(self)[key]) for key in ("depends_on", "unbiased", "reasons")}
        return {"fact": "selection", "node": self.node, **lists}


def variables_of(dag: Dag) -> Nodes:
    """Return the fully and the partly observed variables."""
    return dag.all & ~(dag.hidden | dag.indicators | dag.selection)


def selection_fact(dag: Dag) -> SelectionFact:
    """Return what selection depends on, and which variables it leaves as they are."""
    variables = variables_of(dag)
    blanket = connected(dag, dag.selection, variables) & variables
    unbiased = variables & ~connected(dag, dag.selection, 0)
    reasons = [f"selection depends on {some_names(dag, blanket) or 'no variable'}"]
    if blanket and variables & ~blanket:
        reasons[0] += "; given that, the other variables are distributed as in the population"
    if blanket and unbiased:
        reasons.append(f"selection does not change the distribution of {some_names(dag, unbiased)}")
    (node,) = dag.named(dag.selection)
    return SelectionFact(node, dag.named(blanket), dag.named(unbiased), tuple(reasons))


def mar_conditions(dag: Dag, partly: Nodes, indicators: Nodes, given: Nodes) -> list[Independence]:
    """Return separations that make `partly` missing at random. All but the last are known to hold.

    The indicators' joint chance is split into factors, the last indicator's first. Each may depend
    on what is seen wherever that indicator is not forced.
    """
    found: list[Independence] = []
    while indicators & dag.coupled and not separated(dag, partly, indicators, given):
        before, failed = indicators, []
        for node in reversed(members(indicators)):
            others = indicators & ~(1 << node)
            if not dag.implied(1 << node) & others:
                seen = gather(dag.masked_by, dag.implying(1 << node) & others) & partly
                condition = Independence(partly & ~seen, 1 << node, given | seen | others)
                if separated(dag, *condition):
                    found.append(condition)
                    indicators = others
                else:
                    failed.append(condition)
        if indicators == before:
            return [*found, failed[0]]
    return [*found, Independence(partly, indicators, given)]


def without_recorded_causes(model: Model, among: Nodes = -1) -> Dag:
    """Return the graph without the edges `X* -> M_Y` from `among`, which never break MAR.

    They stay where the blank goes on to affect a variable or the selection.
    """
    dag = compile_model(model)
    parents, felt = list(dag.parents), dag.ancestors(variables_of(dag) | dag.selection)
    for tie in filter(model.is_through_proxy, model.ties):
        if (dag.indicators & ~felt) >> (head := dag.index[tie.head]) & 1:
            parents[head] &= ~(among & 1 << dag.index[tie.tail])
    return dag if parents == list(dag.parents) else dag.with_parents(parents)


def is_mar(model: Model) -> bool:
    """Say whether the whole model is missing at random."""
    dag = without_recorded_causes(model)
    return separated(dag, *_last_mar_condition(dag))


def model_mechanism(model: Model) -> Mechanism:
    """Return the mechanism of the model as a whole."""
    dag, unrecorded = compile_model(model), without_recorded_causes(model)
    mcar_path = None
    for one in dict.fromkeys([dag, compile_model(in_any_order(model))]):
        mcar_path = mcar_path or _shown_path(one, variables_of(one), one.indicators, one.selection)
    mar_path = _shown_path(unrecorded, *_last_mar_condition(unrecorded))
    traits = bool(dag.coupled), bool(dag.selection), unrecorded is not dag
    return Mechanism(None, None, mcar_path, mar_path, *traits)


def variable_mechanisms(model: Model) -> Iterator[Mechanism]:
    """Yield the mechanism of each partly observed variable.

    Under `=>`, it must be separated from each indicator that could blank it.
    """
    dag, unrecorded = compile_model(model), without_recorded_causes(model)
    fully, is_all_mar, widest = (
        _fully_observed(dag),
        is_mar(model),
        compile_model(in_any_order(model)),
    )

    @cache
    def follows_records(indicator: int) -> bool:
        """Say whether the indicator depends on partly observed variables only through proxies."""
        given = fully | dag.parents[indicator] & dag.indicators
        return unrecorded is not dag and separated(unrecorded, 1 << indicator, dag.partly, given)

    @cache
    def given_for(indicator: int) -> Nodes:
        earlier = dag.implying(1 << indicator) & ~(1 << indicator)
        return fully | earlier | gather(dag.masked_by, earlier)

    @cache
    def reached_from(indicator: int) -> Nodes:
        return connected(dag, 1 << indicator, given_for(indicator))

    for node in members(dag.partly):
        variable, own = 1 << node, dag.indicator_of[node]
        blanking = [] if is_all_mar else members(dag.implying(own))
        suspects = (m for m in reversed(blanking) if reached_from(m) & variable)
        culprit = next((m for m in suspects if not follows_records(m)), None)
        mcar_path = _shown_path(dag, variable, own, dag.selection)
        if mcar_path is None and widest is not dag:
            ends = (widest.nodes(dag.named(one)) for one in (variable, own, dag.selection))
            mcar_path = _shown_path(widest, *ends)
        yield Mechanism(
            dag.names[node],
            dag.named(own)[0],
            mcar_path,
            None
            if culprit is None
            else _shown_path(dag, variable, 1 << culprit, given_for(culprit)),
            dag.implying(own) != own,
            bool(dag.selection),
            unrecorded is not dag and culprit is None,
        )


def _fully_observed(dag: Dag) -> Nodes:
    return variables_of(dag) & ~dag.partly | dag.selection


def _last_mar_condition(dag: Dag) -> Independence:
    return mar_conditions(dag, dag.partly, dag.indicators, _fully_observed(dag))[-1]


def _shown_path(dag: Dag, left: Nodes, right: Nodes, given: Nodes) -> str | None:
    # With nothing given, an open path keeps to the ancestors of its ends.
    outside = 0 if given else ~dag.ancestors(left | right)
    path = open_path(dag, left, right, given, no_in=outside)
    return None if path is None else path_text(dag, path)
