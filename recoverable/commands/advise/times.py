"""Whether the usual analyses of a censored time are valid: Kaplan and Meier's, and Cox's."""

from recoverable.commands.advise.results import Assessment, Validity
from recoverable.commands.facts.words import some_names
from recoverable.graph.paths import minimal_separator, open_path, path_text
from recoverable.kernel.bits import Nodes
from recoverable.kernel.dag import compile_model
from recoverable.kernel.observable import gates
from recoverable.model.mgraph import Model
from recoverable.model.names import quote
from recoverable.model.query import Query

KAPLAN_MEIER, COX = "Kaplan-Meier", "Cox's model"


class UsualSurvival:
    """Both analyses take the rows that show their variables, and take the loss for chance."""

    def __init__(self, model: Model, query: Query, time: str) -> None:
        self._dag = dag = compile_model(model)
        self._name, self._time = quote(time), dag.nodes([time])
        self._loss, self._do = dag.nodes([model.indicator_of[time]]), dag.nodes(query.do)
        self._groups = dag.nodes(query.do + query.given + query.of) & ~self._time
        self._subgroups = dag.nodes(query.subgroups)
        self._baseline = dag.nodes(model.variables) & ~dag.nodes(model.censored)
        self._baseline &= ~dag.descendants(self._do | self._time)

    def kaplan_meier(self) -> Assessment:
        """Return whether Kaplan and Meier's curves answer the query, with the reason."""
        # A range does not hold its variable fixed, but does condition on it.
        fault = self._fault(self._groups & ~self._subgroups) or self._fault(self._groups)
        if fault:
            return Assessment(KAPLAN_MEIER, Validity.NOT_VALID, fault[0], path=fault[1])
        within = f" within each group of {some_names(self._dag, self._groups)}" * bool(self._groups)
        reason = (
            f"The loss says nothing about {self._name}{within}, and the rows are as good as any."
        )
        return Assessment(KAPLAN_MEIER, Validity.VALID, reason)

    def cox(self) -> Assessment:
        """Return whether some Cox model answers the query, and the covariates that it needs."""
        dag, groups = self._dag, self._groups
        cut = dag.with_parents([above & ~self._do for above in dag.parents])
        others = self._loss | gates(dag, groups) & ~groups | self._do
        least = [
            minimal_separator(cut, self._time, others, allowed, groups & ~self._do)
            for allowed in (self._baseline & ~dag.partly, self._baseline)
        ]
        every = dag.ancestors(self._time | others | groups) & self._baseline
        for covariates in [*[one for one in least if one is not None], every]:
            if not (fault := self._fault(covariates | groups)):
                extra = covariates & ~groups
                needs = f"It is valid given {some_names(dag, extra)}" if extra else "It is valid"
                reason = (
                    f"{needs}, if the hazards are proportional and its terms are right. A hazard "
                    "ratio is conditional on the covariates, and is no ratio of risks."
                )
                return Assessment(COX, Validity.VALID, reason, dag.named(extra))
        # Covariates with blanks add faults of their own, which would hide the first.
        fault = self._fault(every & ~dag.partly | groups) or fault
        assert fault
        reason = f"Baseline covariates do not help. {fault[0]}"
        return Assessment(COX, Validity.NOT_VALID, reason, path=fault[1])

    def _fault(self, given: Nodes) -> tuple[str, str] | None:
        """Return why an analysis with these conditions is biased, and the open path."""
        dag, do, rows = self._dag, self._do, gates(self._dag, given) & ~given
        for what, other, held, no_out in (
            ("The complete rows are not typical", rows, given, 0),
            ("The censoring depends on the time", self._loss, given | rows, 0),
            ("The treatment is confounded", do, given & ~do, do),
        ):
            if other and (path := open_path(dag, self._time, other, held, no_out=no_out)):
                text = path_text(dag, path)
                return f"{what}: the path {text} is open.", text
        return None
