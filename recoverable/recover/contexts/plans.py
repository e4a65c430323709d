"""How a probability is got from the data, under contexts."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from recoverable.kernel.bits import Nodes
from recoverable.kernel.context_algebra import Probability, Values
from recoverable.kernel.dag import SourceNodes


class Use(NamedTuple):
    """A plan at `values`, which include those of its own probability."""

    plan: Plan
    values: Values


Product = dict[Use, int]  # each factor with its power


@dataclass(eq=False, slots=True)
class Plan:
    """A way to get `law`, whose formula may mention the nodes in `names`."""

    law: Probability
    names: Nodes


@dataclass(eq=False, slots=True)
class Read(Plan):
    """The law is a term of a source."""

    source: SourceNodes


@dataclass(eq=False, slots=True)
class Summed(Plan):
    """The law is a margin of `joint`, which `body` gives.

    If the body follows the chain rule, `links` has the probability that each factor stands for.
    """

    joint: Probability
    body: Product
    links: tuple[Probability, ...] = ()


@dataclass(eq=False, slots=True)
class Cases(Plan):
    """The law has a product for each value of `node` at which it is not zero."""

    node: int
    branches: dict[Values, Product]


@dataclass(eq=False, slots=True)
class Complement(Plan):
    """The law is the first of `parts`, less the others, which hold one node at other levels."""

    parts: tuple[tuple[Probability, Product], ...]


def alone(plan: Plan) -> Product:
    """Return the product whose one factor is the plan."""
    return {Use(plan, plan.law.values): 1}


def margin_of(
    law: Probability, joint: Probability, body: Product, links: tuple[Probability, ...] = ()
) -> Product:
    """Return the product whose one factor sums `body`, which is `joint`, down to `law`."""
    return alone(Summed(law, names_in([body]) & ~joint.of | law.nodes, joint, body, links))


def complement(law: Probability, parts: list[tuple[Probability, Product]]) -> Product:
    """Return the product whose one factor is the first of the `parts`, less the others."""
    return alone(Complement(law, names_in([way for _, way in parts]) | law.nodes, tuple(parts)))


def names_in(products: Iterable[Product]) -> Nodes:
    """Return the nodes that the products' formulas may mention."""
    names = 0
    for product in products:
        for use in product:
            names |= use.plan.names
    return names


def values_in(product: Product) -> Values:
    """Return every value at which some factor is read."""
    values = 0
    for use in product:
        values |= use.values
    return values
