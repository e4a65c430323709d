"""The whole m-graph: every node with its parents, and each proxy with its table."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from recoverable.model.mgraph import Model

_STAND_IN_LEVELS = ("0", "1")


@dataclass(frozen=True)
class NodeFact:
    """A proxy has a `table`, P(V* | V, M_V): a row for each level and each of false and true.

    Its columns are the `levels`, then "missing". Undeclared levels are shown as 0 and 1.
    """

    name: str
    kind: str
    parents: tuple[str, ...]
    levels: tuple[str, ...] | None = None

    @property
    def table(self) -> list[list[int]] | None:
        if self.kind != "proxy" or self.levels is None:
            return None
        count = len(self.levels)
        shown = [column for level in range(count) for column in (level, count)]
        return [[int(column == value) for column in range(count + 1)] for value in shown]

    def to_dict(self) -> dict[str, Any]:
        """Return the node as JSON."""
        return {
            "fact": "node",
            "name": self.name,
            "kind": self.kind,
            "parents": list(self.parents),
            "levels": self.levels and list(self.levels),
            "table": self.table,
        }


def whole_graph(model: Model) -> Iterator[NodeFact]:
    """Yield each node of the model, and then each proxy."""
    kinds = dict.fromkeys(model.censored, "censored time")
    kinds |= {model.indicator_of[time]: "time of loss" for time in model.censored}
    for name, parents in model.graph.pred.items():
        yield NodeFact(
            name, kinds.get(name, str(model.kind(name))), tuple(parents), model.levels.get(name)
        )
    for name, indicator in model.indicator_of.items():
        levels = None if name in model.censored else model.levels.get(name, _STAND_IN_LEVELS)
        yield NodeFact(f"{name}*", "proxy", (name, indicator), levels)
