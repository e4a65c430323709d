"""The response and the columns that a regression's formula makes of any rows, as R makes them."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from math import prod
from typing import NamedTuple

import numpy as np

from recoverable.commands.regress.expressions import (
    Arrays,
    Classes,
    Expressions,
    Function,
)
from recoverable.commands.regress.specification import MOST_TERMS, Product, Specification
from recoverable.commands.regress.syntax import names_in, spelled
from recoverable.data.sample import Codes, Column, Floats, Sample
from recoverable.model.names import listed, quote
from recoverable.support.errors import DataError
from recoverable.support.wording import abridged

MOST_CELLS = 2**21  # of a matrix that is made at once

_EVENTS = ("yes", "true")


class Matrices(NamedTuple):
    outcome: Floats
    design: Floats
    offset: Floats


class _Coded(NamedTuple):
    """A factor's columns in one term.

    `pattern` has a row for each state of the factor, and shows which columns are combinations of
    others. The states are its classes; for numbers, they are zero and then each column alone.
    """

    columns: Function
    suffixes: Sequence[str]
    pattern: Floats


@dataclass(frozen=True)
class Term:
    """The columns at `place` in the design, which depend on `variables` alone."""

    name: str
    variables: tuple[str, ...]
    place: slice
    _factors: Sequence[Function]
    _kept: Sequence[int] | None

    @np.errstate(all="ignore")
    def __call__(self, arrays: Arrays) -> Floats:
        """Return the columns, along a last axis. They may be a view of one of the arrays."""
        if not self._factors:
            return np.ones((*_shape(arrays), 1))
        found = self._factors[0](arrays)
        for factor in self._factors[1:]:
            found = factor(arrays)[..., :, None] * found[..., None, :]
            found = found.reshape(*found.shape[:-2], found.shape[-2] * found.shape[-1])
        return found if self._kept is None else found[..., self._kept]


class Design:
    """A formula with its levels, knots and centres fixed on the seen values of a sample.

    It works on a mapping from names to arrays that broadcast together (`Column.floats`). A blank or
    an undefined value gives NaN. `names` and `variables` describe each column. If the outcome has
    two classes, `event` names the one that counts as 1.
    """

    @np.errstate(all="ignore")
    def __init__(self, specification: Specification, sample: Sample) -> None:
        self.specification = specification
        for name in specification.names:
            if not sample.seen([name]).any():
                raise DataError(f"{quote(name)} has no values")
        expressions = Expressions(sample, specification.names)
        self._response, self.event = _response(specification, expressions)
        self._offsets = list(map(expressions.number, specification.offsets))
        self.outcome_variables = tuple(names_in(specification.response))
        self.offset_variables = tuple(names_in(ast.List(specification.offsets)))
        factors = {name: _factor(node, expressions) for name, node in specification.factors.items()}
        self._require_seen_outcome(sample, factors)
        self.terms: list[Term] = []
        self.names: list[str] = []
        self.variables: list[tuple[str, ...]] = []
        coded = list(_coded_terms(specification, factors))
        for term, kept in zip(coded, _independent(coded), strict=True):
            if term or not specification.survival:  # Cox's model has no intercept
                self._add(term, kept)

    def place_of(self, term: str) -> int:
        """Return the column of that name, or the only column of that variable."""
        own = [place for place, of in enumerate(self.variables) if of == (term,)]
        if term not in self.names and len(own) != 1:
            raise DataError(
                f"--term: the regression has no coefficient {term!r}\n"
                f"  help: it has {abridged(self.names, 12)}"
            )
        return self.names.index(term) if term in self.names else own[0]

    def arrays(self, columns: Mapping[str, Column]) -> dict[str, Floats]:
        """Return the formula's variables in the form that the other methods take."""
        return {name: columns[name].floats for name in self.specification.names}

    @np.errstate(all="ignore")
    def response(self, arrays: Arrays) -> Floats:
        """Return the left side of the formula, for these values of its variables."""
        return self._response(arrays)

    @np.errstate(all="ignore")
    def offset(self, arrays: Arrays) -> Floats | float:
        """Return the sum of the formula's offsets."""
        return sum((offset(arrays) for offset in self._offsets), 0.0)

    def columns(self, arrays: Arrays) -> Floats:
        """Return the design matrix, with a last axis for the coefficients."""
        found = np.empty((*_shape(arrays), len(self.names)))
        for term in self.terms:
            found[..., term.place] = term(arrays) if term.variables else 1
        return found

    def matrices(self, arrays: Arrays) -> Matrices:
        """Return the response, the design matrix and the offset, for the same rows."""
        design = self.columns(arrays)
        zeros = np.zeros(design.shape[:-1])
        return Matrices(zeros + self.response(arrays), design, zeros + self.offset(arrays))

    def of_rows(self, sample: Sample, rows: Codes) -> Matrices:
        """Return `matrices` for these rows of a sample."""
        names = self.specification.names
        return self.matrices(self.arrays({name: sample.columns[name].take(rows) for name in names}))

    def _add(self, term: Mapping[str, _Coded], kept: Sequence[int]) -> None:
        # The first factor varies fastest, as in R.
        parts = [[name + suffix for suffix in one.suffixes] for name, one in term.items()]
        names = [":".join(some[::-1]) or "Intercept" for some in product(*parts[::-1])]
        variables = tuple(names_in(ast.List([self.specification.factors[name] for name in term])))
        if kept:
            self.terms.append(
                Term(
                    ":".join(term) or "Intercept",
                    variables,
                    slice(len(self.names), len(self.names) + len(kept)),
                    [one.columns for one in term.values()],
                    None if len(kept) == len(names) else kept,
                )
            )
        self.names += [names[place] for place in kept]
        self.variables += [variables] * len(kept)

    def _require_seen_outcome(
        self, sample: Sample, factors: Mapping[str, Classes | _Coded]
    ) -> None:
        outcomes = self.specification.outcomes
        if (is_seen := sample.seen(outcomes)).all():
            return
        arrays = self.arrays(sample.columns)
        for name, factor in factors.items():
            if isinstance(factor, Classes):
                counts = np.bincount(factor.codes(arrays)[is_seen], minlength=len(factor.levels))
                if unseen := [a for a, n in zip(factor.levels, counts, strict=False) if not n]:
                    raise DataError(
                        f"{listed(outcomes)} is never seen where {name} is {listed(unseen[:5])}, "
                        "so the data say nothing of its regression there\n"
                        "  help: merge that class with another, or leave out its rows"
                    )


def _shape(arrays: Arrays) -> tuple[int, ...]:
    shapes = {array.shape for array in arrays.values()}
    return shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)


def _response(
    specification: Specification, expressions: Expressions
) -> tuple[Function, str | None]:
    """Return the response, and the name of the event if it has two classes."""
    node = specification.response
    if not expressions.is_classes(node):
        return expressions.number(node), None
    classes, name = expressions.classes(node), spelled(node)
    levels = classes.levels
    if len(levels) > 2:
        raise DataError(
            f"the outcome {name} has {len(levels)} classes\n"
            f"  help: choose one, as in I({ast.unparse(node)} == {levels[-1]!r}) ~ ..."
        )
    is_reordered = isinstance(node, ast.Call) and len([*node.args, *node.keywords]) > 1  # as in R
    event = levels[0] if levels[0].casefold() in _EVENTS and not is_reordered else levels[-1]
    shown = quote(name) if isinstance(node, ast.Name) else name
    return classes.mapped([level == event for level in levels]), f"{shown}={quote(event)}"


def _factor(node: ast.expr, expressions: Expressions) -> Classes | _Coded:
    """Return a factor's classes, whose coding depends on the term, or its columns of numbers."""
    if expressions.is_classes(node) or expressions.is_logical(node):
        classes = expressions.classes(node)
        if len(classes.levels) < 2:
            fault = f"is {quote(classes.levels[0])}" if classes.levels else "is undefined"
            raise DataError(f"{spelled(node)} {fault} in every row\n  help: leave it out")
        return classes._replace(is_comparison=not expressions.is_classes(node))
    if basis := expressions.basis(node):
        columns, width = basis
        suffixes = [f"[{place + 1}]" for place in range(width)]
        return _Coded(columns, suffixes, np.eye(width + 1)[:, 1:])
    number = expressions.number(node)
    return _Coded(lambda arrays: number(arrays)[..., None], [""], np.eye(2)[:, 1:])


def _coded_terms(
    specification: Specification, factors: Mapping[str, Classes | _Coded]
) -> Iterator[dict[str, _Coded]]:
    """Yield the coded factors of each term, by the rule of Chambers and Hastie (1992, 2.4.1).

    Classes are coded by contrasts if the rest of their term lies within an earlier term, and
    otherwise by a column each. With no intercept, the first classes always get a column each.
    """
    terms: list[Product] = [()] * specification.has_intercept + specification.terms
    sets, order = list(map(frozenset, terms)), list(factors)
    needs_constant, width = not specification.has_intercept, 0
    for place, term in enumerate(terms):
        coded = {}
        for name in sorted(term, key=order.index):
            if isinstance(factor := factors[name], Classes):
                rest = sets[place] - {name}
                has_contrasts = not rest or any(rest <= earlier for earlier in sets[:place])
                factor = _coded_classes(factor, has_contrasts and not needs_constant)
                needs_constant = False
            coded[name] = factor
        if (width := width + prod(len(one.suffixes) for one in coded.values())) > MOST_TERMS:
            raise DataError(f"the formula {specification.text} has over {MOST_TERMS} terms")
        yield {name: coded[name] for name in term}
    if not terms:
        raise DataError(f"the formula {specification.text} has no terms")


def _coded_classes(classes: Classes, has_contrasts: bool) -> _Coded:
    levels, reference = classes.levels, classes.reference
    matrix, suffixes = np.eye(len(levels)), [f"[{level}]" for level in levels]
    if has_contrasts and reference is None:
        matrix, suffixes = matrix[:, :-1] - matrix[:, -1:], [f"[S.{a}]" for a in levels[:-1]]
    elif has_contrasts:
        kept = [place for place in range(len(levels)) if place != reference]
        matrix = matrix[:, kept]
        suffixes = [""] if classes.is_comparison else [f"[T.{levels[place]}]" for place in kept]
    return _Coded(classes.mapped(matrix), suffixes, matrix)


def _independent(terms: Sequence[Mapping[str, _Coded]]) -> Iterator[list[int]]:
    """Yield the columns of each term that are not, in any data, combinations of earlier ones.

    R's coding has such columns, as the last cell of `G:H`, and prints NA for them. They are found
    from the columns' mean products over all the states of the factors, which factorise.
    """
    shapes = [[len(one.suffixes) for one in term.values()] for term in terms]
    ends = np.cumsum([0, *map(prod, shapes)])
    products = np.ones((ends[-1], ends[-1]))
    for name, states in {n: len(one.pattern) for term in terms for n, one in term.items()}.items():
        values = np.ones((states, ends[-1]))
        for term, shape, start, end in zip(terms, shapes, ends, ends[1:], strict=False):
            if name in term:
                own = np.unravel_index(np.arange(end - start), shape, "F")[list(term).index(name)]
                values[:, start:end] = term[name].pattern[:, own]
        products *= values.T @ values / states
    sizes, is_kept = products.diagonal().copy(), []
    for place, size in enumerate(sizes):
        is_kept.append(products[place, place] > 1e-9 * size)
        if is_kept[-1]:
            rest = products[place:, place:]
            rest -= np.outer(rest[0], rest[0] / rest[0, 0])
    for start, end in pairwise(ends):
        yield np.flatnonzero(is_kept[start:end]).tolist()
