"""Whether the loss of a censored time is independent of it, outright or given some variables."""

from dataclasses import dataclass
from typing import Any

from recoverable.graph.paths import minimal_separator, open_path, path_text
from recoverable.kernel.dag import compile_model
from recoverable.model.mgraph import Model
from recoverable.model.names import listed, quote


@dataclass(frozen=True)
class CensoringFact:
    """The `time` is separated from its `loss` by `given`; if that is None, by no variables.

    `path` is open given all that could help, or else given nothing.
    """

    time: str
    loss: str
    given: tuple[str, ...] | None
    path: str | None

    @property
    def label(self) -> str:
        if self.given is None:
            return "informative"
        return "conditionally independent" if self.given else "independent"

    @property
    def reason(self) -> str:
        if self.given is None:
            return f"{self.path} is open, and no variables separate the time from its loss"
        holds = f"{quote(self.time)} ⟂ {quote(self.loss)}"
        if not self.given:
            return holds
        return f"{holds} | {listed(self.given)}, and without that {self.path} is open"

    def to_dict(self) -> dict[str, Any]:
        """Return the fact as JSON."""
        given = None if self.given is None else list(self.given)
        return {"fact": "censoring", **vars(self), "given": given, "censoring": self.label}


def censoring_fact(model: Model, time: str) -> CensoringFact:
    """Return what makes this time's censoring independent. Variables with no blanks come first."""
    dag, indicator = compile_model(model), model.indicator_of[time]
    event, loss = dag.nodes([time]), dag.nodes([indicator])
    variables = dag.nodes(model.variables) & ~dag.nodes(model.censored)
    found = [minimal_separator(dag, event, loss, a) for a in (variables & ~dag.partly, variables)]
    given = next((dag.named(nodes) for nodes in found if nodes is not None), None)
    path = open_path(dag, event, loss, dag.ancestors(event | loss) & variables * (given is None))
    return CensoringFact(time, indicator, given, path_text(dag, path) if path else None)
