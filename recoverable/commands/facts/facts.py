"""`facts`: the mechanism of missingness, the separations, and the graph with its proxies."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from recoverable.commands.facts.censoring import CensoringFact, censoring_fact
from recoverable.commands.facts.mechanisms import (
    Mechanism,
    SelectionFact,
    model_mechanism,
    selection_fact,
    variable_mechanisms,
)
from recoverable.commands.facts.proxies import NodeFact, whole_graph
from recoverable.commands.facts.separations import Separation, all_minimal, asked, basis
from recoverable.commands.facts.sources import SourceFact, source_fact
from recoverable.kernel.dag import compile_model
from recoverable.language.native import parse_separation
from recoverable.language.parse import as_model
from recoverable.model.any_order import in_any_order
from recoverable.model.mgraph import Model
from recoverable.support.files import PathLike


@dataclass(frozen=True, repr=False)
class Facts:
    """Each part is worked out when it is asked for."""

    model: Model

    @cached_property
    def mechanism(self) -> Mechanism:
        """For the whole model. With no partly observed variable it is trivially MCAR."""
        return model_mechanism(self.model)

    @cached_property
    def variables(self) -> dict[str, Mechanism]:
        """The mechanism of each partly observed variable."""
        found = {m.variable: m for m in variable_mechanisms(self.model)}
        return {name: found[name] for name in self.model.indicator_of}

    @cached_property
    def censoring(self) -> dict[str, CensoringFact]:
        """Whether each censored time's loss is independent of it."""
        return {time: censoring_fact(self.model, time) for time in self.model.censored}

    @cached_property
    def selection(self) -> SelectionFact | None:
        """What the sample has in common with everyone, if it is selected."""
        is_selected = self.model.selection and not self.model.sources
        return selection_fact(compile_model(self.model)) if is_selected else None

    @cached_property
    def sources(self) -> dict[str, SourceFact]:
        """Each source's design, and the mechanism of its own blanks."""
        return {source.name: source_fact(self.model, source) for source in self.model.sources}

    def separations(self, *, minimal: bool = False) -> Iterator[Separation]:
        """Yield a basis of the separations, or all the minimal ones of two nodes.

        Those may be exponentially many.
        """
        found = (all_minimal if minimal else basis)(compile_model(in_any_order(self.model)))
        return map(self._marked, found)

    def ask(self, text: str) -> Separation:
        """Return whether a separation such as `Y _||_ M_Y | X` holds, with an open path if not."""
        dag = compile_model(in_any_order(self.model))
        return self._marked(asked(dag, *map(dag.nodes, parse_separation(self.model, text))))

    def nodes(self) -> Iterator[NodeFact]:
        """Yield each node of the whole m-graph, proxies included."""
        return whole_graph(self.model)

    def records(self, *, minimal: bool = False) -> Iterator[dict[str, Any]]:
        """Yield the mechanisms and then the separations, as `--format json` prints them."""
        yield from (fact.to_dict() for fact in self.sources.values())
        if not self.sources:
            yield self.mechanism.to_dict()
            yield from (mechanism.to_dict() for mechanism in self.variables.values())
        yield from (fact.to_dict() for fact in self.censoring.values())
        yield from [self.selection.to_dict()] if self.selection else ()
        yield from (separation.to_dict() for separation in self.separations(minimal=minimal))

    def _marked(self, separation: Separation) -> Separation:
        """No rows show a true time or a time of loss as they show a value that is not blank."""
        if self.model.sources:  # the marks are about one table of all the variables
            return replace(separation, testable_nodes=0)
        if not (times := self.model.censored):
            return separation
        left, _, given = separation.nodes
        unseen = separation.dag.nodes([*times, *[self.model.indicator_of[time] for time in times]])
        testable = 0 if (left | given) & unseen else separation.testable_nodes & ~unseen
        return replace(separation, testable_nodes=testable)

    def __repr__(self) -> str:
        labels = "".join(f", {name}: {m.label}" for name, m in self.variables.items())
        return f"<Facts: the model: {self.mechanism.label}{labels}>"


def facts(model: Model | PathLike) -> Facts:
    """Return the model's d-separations, and whether its missingness is MCAR, MAR or MNAR.

    >>> from recoverable import parse
    >>> found = facts(parse("X -> Y; missing Y given X"))
    >>> found.mechanism.label, found.ask("Y _||_ M_Y").path
    ('MAR', 'Y <- X -> M_Y')
    """
    return Facts(as_model(model))
