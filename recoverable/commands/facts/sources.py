"""What each source shows, and how its own values go missing."""

from dataclasses import dataclass
from typing import Any

from recoverable.commands.facts.mechanisms import Mechanism, model_mechanism
from recoverable.model.edit import within_source
from recoverable.model.mgraph import Model
from recoverable.model.names import quote
from recoverable.model.sources import Source
from recoverable.support.wording import abridged

_MOST_NAMES = 20


@dataclass(frozen=True)
class SourceFact:
    """A source, with the `mechanism` of its blanks if it has any.

    That may be MNAR in one source and MAR in another, which measures the blanks' causes.
    """

    source: Source
    mechanism: Mechanism | None

    @property
    def design(self) -> str:
        """How its people came to be in it, and what was assigned to them."""
        source, parts = self.source, []
        parts += [f"{_some(source.do)} assigned at random"] * bool(source.do)
        parts += [f"sampled by {_some(source.given)}"] * bool(source.given)
        parts += [f"only those with {_some(source.selected)} true"] * bool(source.selected)
        return "; ".join(parts) or "observational"

    @property
    def measures(self) -> str:
        names = [quote(n) + " (with blanks)" * (n in self.source.blank) for n in self.source.of]
        return abridged(names, _MOST_NAMES)

    @property
    def differences(self) -> str:
        """The nodes whose distribution given their causes is not that of the target population."""
        return _some(self.source.differs) or "nothing"

    def to_dict(self) -> dict[str, Any]:
        """Return the fact as JSON."""
        lists = {key: list(names) for key, names in self.source._asdict().items() if key != "name"}
        mechanism = self.mechanism and self.mechanism.label
        return {"fact": "source", "name": self.source.name, **lists, "mechanism": mechanism}


def source_fact(model: Model, source: Source) -> SourceFact:
    """Return the source with the mechanism of its blanks."""
    mechanism = model_mechanism(within_source(model, source)) if source.blank else None
    return SourceFact(source, mechanism)


def _some(names: tuple[str, ...]) -> str:
    return abridged(map(quote, names), _MOST_NAMES)
