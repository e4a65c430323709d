"""Departures from what the seen values predict, applied to a chain's draws.

A shift moves a draw, odds tilt it, and later blanks follow by their own regressions. Each draw
keeps its parameters and random numbers, so the tables of two departures differ by those alone.
"""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count as counter
from math import log
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from recoverable.data.sample import Codes, Floats, Mask, Sample
from recoverable.kernel.bits import gather, members
from recoverable.kernel.dag import compile_model
from recoverable.model.mgraph import Model
from recoverable.model.names import quote
from recoverable.statistics.imputation.families import Classes, Family
from recoverable.statistics.imputation.imputations import Draw, Imputations
from recoverable.statistics.imputation.licence import Licence
from recoverable.statistics.imputation.models import Feature, NodeModel
from recoverable.statistics.imputation.reference import Reference, recoupled, trailing
from recoverable.statistics.learners.predictors import Predictors, is_number
from recoverable.statistics.learners.regression import PenalisedFit
from recoverable.statistics.learners.terms import Categorical
from recoverable.statistics.one_step.forms import markov_pillow
from recoverable.support.errors import DataError
from recoverable.support.progress import Progress, silent

_MOST_BINS = 10  # of predicted values, each with residuals of its own spread and skew
_ROWS_A_BIN = 200
_LEAST_EFFECTIVE = 10  # tilted residuals; fewer cannot stand for the missing

_TELLING = 0.03  # of a class's variance; a curve that ignores a share errs by that much of its rise


class Subgroup(NamedTuple):
    """The rows in which a variable has one class."""

    name: str
    code: int
    level: str

    def __str__(self) -> str:
        return f"{quote(self.name)}={self.level}"

    def value(self, sample: Sample) -> float:
        """Return the class as draws spell it: by its number, or else by its code."""
        column = sample.columns[self.name].uncut or sample.columns[self.name]
        is_coded = column.numbers is None or not column.is_measurement
        return float(self.code if is_coded else np.asarray(column.numbers)[self.code])


class Departing(NamedTuple):
    """A variable whose blanks differ: in the odds of one `level`, or else as a number.

    In the `exempt` groups, the graph says that it has no effect on its own blank.
    """

    name: str
    level: Subgroup | None = None
    exempt: tuple[Subgroup, ...] = ()


@dataclass(frozen=True)
class Departure:
    """One amount moves all the `variables`. Each of the `groups` has its own; None is everyone.

    On a grid two amounts vary together. A `reference` arm needs no variables.
    """

    variables: tuple[Departing, ...]
    in_odds: bool
    groups: tuple[Subgroup | None, ...] = (None,)
    is_grid: bool = False
    reference: Subgroup | None = None
    assumptions: tuple[str, ...] = ()
    first_blank: bool = False

    @property
    def names(self) -> list[str]:
        return [variable.name for variable in self.variables]

    @property
    def numbers(self) -> list[str]:
        """The variables that depart as numbers."""
        return [variable.name for variable in self.variables if not variable.level]

    @property
    def mentioned(self) -> list[str]:
        """Every variable that the draws need for it."""
        exempt = [group for variable in self.variables for group in variable.exempt]
        return [*self.names, *[g.name for g in (*self.groups, *exempt, self.reference) if g]]

    @property
    def neutral(self) -> float:
        return float(self.in_odds)


Amounts = Mapping[Subgroup | None, float]


class OutOfReachError(DataError):
    """The seen values cannot stand for the missing ones under so large a departure."""


class _Draw(dict[str, Floats]):
    """A draw, with what the sampler knew when it was made. The mappings are by a column's key."""

    number: int
    unforced: dict[str, Floats]
    effects: dict[str, Floats]
    families: dict[str, Family]
    log_chances: dict[str, Floats]


class DepartedImputations(Imputations):
    """Imputations under `model`, which lacks the edges that the `departure` stands for.

    `like` has what each departing variable's missing people share with the seen ones that they are
    compared with. Each of the `outcomes` is compared on all other variables.
    """

    def __init__(
        self,
        model: Model,
        licence: Licence,
        sample: Sample,
        departure: Departure,
        outcomes: Collection[str] = (),
        seed: int = 0,
        features: Mapping[str, Sequence[Feature]] | None = None,
        progress: Progress = silent,
        spacing: int = 2,
    ) -> None:
        self.model, self.departure, self._seed, self._numbers = model, departure, seed, counter()
        self.like = {n: _like(model, licence, departure, n, outcomes) for n in departure.names}
        self._shares, self._means = dict[str, Floats](), dict[str, Floats]()
        self._hazards: dict[str, PenalisedFit] = {}
        super().__init__(licence, sample, seed, features, progress, spacing)
        self._cells = self.sampler.cells
        self._models = {n.model.name: n.model for n in self.sampler.nodes}
        self._variables = {v.name: v for v in departure.variables if v.name in self.fillers}
        self._trailing = trailing(model, sample, self.fillers, licence.variables)

    def departed(self, draw: Draw, amounts: Amounts, assume: str | None = None) -> Draw:
        """Return the draw with each group departing by its amount, after any reference arm."""
        assert isinstance(draw, _Draw)
        values = self.values(draw)
        if assume:
            moved = self.reference.followed(values, assume, self._rng(draw))
            for name, column in moved.items():
                changed = column != values[name]
                values[self._models[name].key][changed] = column[changed]
            self._derive(values)
        amounts = {group: by for group, by in amounts.items() if by != self.departure.neutral}
        before, after = values, dict(values)
        for place, (name, model) in enumerate(self._models.items() if amounts else ()):
            if name in self.fillers and self._cells.unknown[model.key].any():
                rng = self._rng(draw, place + 1)
                after[model.key] = self._redrawn(model, draw, before, after, amounts, rng)
                self._derive(after)
        return {name: after[name][filler.rows] for name, filler in self.fillers.items()}

    def values(self, draw: Draw) -> dict[str, Floats]:
        """Return the sampler's columns as they were at a draw."""
        assert isinstance(draw, _Draw)
        values = dict(self._cells.values)
        values |= {key: own[self._cells.clusters] for key, own in draw.effects.items()}
        drawn = [(name, self.fillers[name].rows, own) for name, own in draw.items()]
        unforced = [
            (k, np.flatnonzero(self._cells.unknown[k]), v) for k, v in draw.unforced.items()
        ]
        for key, rows, own in [*drawn, *unforced]:
            values[key] = values[key].copy()
            values[key][rows] = own
        self._derive(values)
        return values

    @cached_property
    def reference(self) -> Reference:
        arm = self.departure.reference
        assert arm
        return Reference(self.model, self, arm.name, arm.value(self.sample))

    @cached_property
    def first_table(self) -> Predictors:
        """One completed table, for the regressions that describe the seen."""
        return Predictors(self.table(self._usual_draws[0]))

    def is_informed(self, name: str) -> Mask:
        """Return the rows without `name` that show more than like people share."""
        if self._is_told_by_design(name):
            return ~self.sample.seen([name])
        others = {*self.licence.variables} - {name, *self.like[name]}
        shows = np.any([self.sample.seen([other]) for other in others], axis=0)
        return np.asarray(shows & ~self.sample.seen([name]))

    def spread(self, name: str, among_like: bool = True) -> float:
        """Return the standard deviation of what is seen of a number."""
        seen = self.sample.seen([name])
        errors = self.sample.columns[name].floats - (self._predicted(name)[0] if among_like else 0)
        return float(np.sqrt(np.cov(errors[seen], aweights=self.sample.counts[seen], ddof=0))) or 1

    def _recorded(self) -> Draw:
        draw, cells = _Draw(super()._recorded()), self.sampler.cells
        draw.number, draw.effects = next(self._numbers), dict(self.sampler.multilevel.effects)
        draw.unforced, draw.families, draw.log_chances = {}, {}, {}
        for model, *_ in self.sampler.nodes:
            if (unknown := cells.unknown[model.key]).any():
                family = draw.families[model.key] = copy(model.family)
                family.regressions = list(map(copy, family.regressions))
                if model.key != model.name:
                    draw.unforced[model.key] = cells.values[model.key][unknown]
                if any(one.level and one.name == model.name for one in self.departure.variables):
                    draw.log_chances[model.key] = self.sampler.log_chances(model.key)
        return draw

    def _redrawn(
        self,
        model: NodeModel,
        draw: _Draw,
        before: Mapping[str, Floats],
        after: Mapping[str, Floats],
        amounts: Amounts,
        rng: Generator,
    ) -> Floats:
        """Return a variable's column, after its parents' departures and then its own."""
        name, family, column = model.name, draw.families[model.key], before[model.key].copy()
        rows = np.flatnonzero(self._cells.unknown[model.key])
        chances, coins, seed = rng.random(len(rows)), rng.random(len(column)), rng.integers(2**63)
        by, variable = np.full(len(column), self.departure.neutral), self._variables.get(name)
        departs = coins < (self._chance_of_departing(name, after) if variable else 0)
        for exempt in variable.exempt if variable else ():
            departs &= before[exempt.name] != exempt.value(self.sample)
        for group, amount in amounts.items():
            inside = group is None or before[group.name] == group.value(self.sample)
            by[inside & departs] = amount
        changed = [
            before[k][rows] != after[k][rows] for k in model.inputs if before[k] is not after[k]
        ]
        follows = np.any(changed, axis=0) & self._trailing[name][rows]
        log_chances, later = draw.log_chances.get(model.key), rows[follows]
        tilted = None if log_chances is None else log_chances.copy()
        if len(later):
            keys = [*model.inputs, *draw.effects]
            parents = [{key: one[key][later] for key in keys} for one in (before, after)]
            for key in model.inputs:
                if isinstance(self._cells.predictors[key], Categorical):
                    parents[1][key] = _in_classes(parents[1][key], np.unique(before[key]), rng)
            old, new = (self._predictions(model, family, one, later) for one in parents)
            if tilted is not None and isinstance(family, Classes):
                tilted[:, follows] += family.log_chances(new[0]) - family.log_chances(old[0])
            elif isinstance(family, Classes):
                logs = family.log_chances(old[0]), family.log_chances(new[0])
                column[later] = recoupled(column[later], family.codes, *logs, chances[follows])
            else:
                first, second = (
                    family.draw(*p, 1, np.random.default_rng(seed)) for p in (old, new)
                )
                column[later] += second[0] - first[0]
        if variable and variable.level:
            assert isinstance(family, Classes) and log_chances is not None and tilted is not None
            tilted[family.codes == variable.level.value(self.sample)] += np.log(by[rows])
            column[rows] = recoupled(column[rows], family.codes, log_chances, tilted, chances)
        elif variable:
            shifts = self._shifts_by_odds(name, draw, by, rng) if self.departure.in_odds else by
            column[rows] += (shifts * self._share_unexplained(name))[rows]
        return column

    def _predictions(
        self, model: NodeModel, family: Family, values: Mapping[str, Floats], rows: Codes
    ) -> tuple[Floats, Floats]:
        """Return a node's linear predictors in some rows, and the matrix of their features."""
        columns = self.sampler.columns
        matrix = np.zeros((len(columns), len(rows)))
        for feature in model.features:
            matrix[columns[feature]] = np.nan_to_num(feature(values))
        return np.array([one.linear(matrix, rows) for one in family.regressions]), matrix

    def _shifts_by_odds(self, name: str, draw: _Draw, by: Floats, rng: Generator) -> Floats:
        """Return the mean of like people's residuals under exponential tilting (Scharfstein,
        Rotnitzky and Robins 1999). A Bayesian bootstrap of them carries its sampling error.
        """
        seen, means = self.sample.seen([name]), self._predicted(name)[0]
        count = int(np.clip(seen.sum() // _ROWS_A_BIN, 1, _MOST_BINS))
        bins = np.searchsorted(np.quantile(means[seen], np.arange(1, count) / count), means)
        errors, own = (self.sample.columns[name].floats - means)[seen], bins[seen]
        plain, found = self.sample.counts[seen], np.zeros(len(by))
        resampled = plain * rng.exponential(size=len(own))

        def mean(weights: Floats) -> Floats:
            totals, sizes = (np.bincount(own, one, count) for one in (weights * errors, weights))
            return np.asarray(totals / np.maximum(sizes, 1e-300))

        for odds in np.unique(by[by != 1]).tolist():
            tilt = np.exp(np.clip(log(odds) / self.spread(name, False) * errors, -50, 50))
            if (plain @ tilt) ** 2 < _LEAST_EFFECTIVE * (plain**2 @ tilt**2):
                raise OutOfReachError(
                    f"at odds of {odds:g}, too few values of {quote(name)} stand for the missing"
                )
            found[by == odds] = (mean(resampled * tilt) - mean(resampled))[bins[by == odds]]
        return found

    def _is_told_by_design(self, name: str) -> bool:
        """Return whether the cluster, the stratum or the weight tells of a class that departs.

        The draws are made given those, so their odds are tilted from another start than that of
        like people. A shift adds the same wherever it starts.
        """
        variable, cells = self._variables.get(name), self._cells
        if not variable or not variable.level:
            return False
        groups: list[Codes | Floats] = [] if cells.clusters is None else [cells.clusters]
        for key in cells.design:
            own, values = cells.predictors[key], cells.values[key]
            groups.append(
                values if isinstance(own, Categorical) else own.edges.searchsorted(values)
            )
        if not groups:
            return False
        seen = self.sample.seen([name])
        has = 1.0 * (self.sample.columns[name].floats == variable.level.value(self.sample))
        errors = (has - PenalisedFit(self.first_table, self.like[name], has, seen).predict())[seen]
        for group in groups:
            codes, sizes = np.unique(group[seen], return_inverse=True, return_counts=True)[1:]
            within = errors @ errors - np.bincount(codes, errors) ** 2 @ (1 / sizes)
            if within < (1 - _TELLING) * errors.var() * (len(errors) - len(sizes)):
                return True
        return False

    def _share_unexplained(self, name: str) -> Floats | float:
        """Return the share of a number's variance among like people that each row leaves open.

        The rest of a row is evidence, which the draws already hold. A tilt moves a normal law by
        its variance, so such a row moves by only this share of the shift.
        """
        if not (informed := self.is_informed(name)).any():
            return 1.0
        if name not in self._shares:
            rows, draws = self.fillers[name].rows, self._usual_draws
            errors = [draw[name] for draw in draws] - self._predicted(name, len(draws))[:, rows]
            shares = np.ones(len(self.sample))
            shares[rows] = errors.var(0, ddof=1) / self.spread(name) ** 2
            self._shares[name] = np.where(informed, shares, 1)
        return self._shares[name]

    def _predicted(self, name: str, count: int = 1) -> Floats:
        """Return the mean among like people who are seen, for each row of so many tables."""
        if len(self._means.get(name, ())) < count:
            values, first = np.nan_to_num(self.sample.columns[name].floats), self.first_table
            fit = PenalisedFit(first, self.like[name], values, self.sample.seen([name]))
            tables = (first.on(self.table(draw)) for draw in self._usual_draws[:count])
            self._means[name] = np.array([fit.predict((), t) + 0 * values for t in tables])
        return self._means[name][:count]

    def _chance_of_departing(self, name: str, values: Mapping[str, Floats]) -> Floats | float:
        """Where only first blanks depart, those who left earlier do so as often as they would
        have left at this visit.
        """
        if not self.departure.first_blank:
            return 1.0
        dag, like = compile_model(self.model), self.like[name]
        own = dag.indicators_for(dag.nodes([name]))
        at_risk = self.sample.seen(dag.named(gather(dag.masked_by, dag.implying(own) & ~own)))
        if at_risk.all():
            return 1.0
        if name not in self._hazards:
            blank = (~self.sample.seen([name])).astype(float)
            self._hazards[name] = PenalisedFit(
                self.first_table, like, blank, at_risk, logistic=True
            )
        past = {n: f.column([values[n][f.rows]]) for n, f in self.fillers.items() if n in like}
        chances = self._hazards[name].predict((), self.first_table.with_columns(past))
        return np.where(at_risk, 1, chances)

    @cached_property
    def _usual_draws(self) -> list[Draw]:
        return self.draws(self.usual_count)

    def _derive(self, values: dict[str, Floats]) -> None:
        """Keep forced values and tied parents in step with the columns that they come from."""
        for key, derived in self._cells.derived.items():
            if (unknown := self._cells.unknown[key]).any():
                values[key] = np.where(unknown, derived(values), values[key])

    def _rng(self, draw: _Draw, stream: int = 0) -> Generator:
        return np.random.default_rng([self._seed, draw.number, stream])


def as_departing(sample: Sample, departure: Departure) -> Sample:
    """Return the sample in which what is shifted may take any number, whatever was declared, and
    a variable with odds for one value has classes.
    """
    columns = {}
    for name, level, _ in departure.variables:
        column = sample.columns[name]
        own = column.uncut or column
        if not level:
            own = replace(own, labels=None, range=None)
        elif is_number(own):
            own = replace(own, labels=own.levels)
        columns[name] = replace(column, uncut=own) if column.uncut else own
    return sample.with_columns(columns)


def _in_classes(values: Floats, classes: Floats, rng: Generator) -> Floats:
    """Return a shifted score rounded at random to the few values that its effects are known at."""
    places = np.interp(values, classes, np.arange(len(classes))) + rng.random(len(values))
    return np.asarray(classes[places.astype(np.intp).clip(max=len(classes) - 1)])


def _like(
    model: Model, licence: Licence, departure: Departure, name: str, outcomes: Collection[str]
) -> tuple[str, ...]:
    """Return the causes of the blank; but the whole past of a visit or of a last effect, and all
    else for an outcome or under `at random`.
    """
    dag = compile_model(model)
    bit, every = dag.nodes([name]), dag.nodes(licence.variables)
    own, later = dag.indicators_for(bit), dag.descendants(bit) & every
    gone = gather(dag.masked_by, dag.implied(own)) | bit
    like = dag.nodes(group.name for group in departure.groups if group)
    for indicator in members(dag.implying(own)):
        like |= markov_pillow(dag, indicator)
    if name in outcomes or any(name in each.names for each in model.at_random):
        like = every
    elif later == bit or dag.implied(own) | dag.implying(own) != own:
        like |= ~later
    return dag.named(like & every & ~gone)
