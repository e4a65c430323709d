"""The table that the sampler works on: its current values, and which of them matter where."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from recoverable.data.sample import Codes, Floats, Mask, Sample
from recoverable.model.contexts import Context
from recoverable.model.names import quote
from recoverable.statistics.imputation.factorisation import Node
from recoverable.statistics.imputation.sizes import size_told
from recoverable.statistics.learners.predictors import is_number
from recoverable.statistics.learners.terms import Categorical, Numeric, Predictor
from recoverable.support.errors import DataError

MOST_FIXED_CLASSES = 12  # the effects of more are shrunk towards each other
_BY_CHANCE = 1e-6  # with a rare class, a few small clusters can all agree within themselves
_TOLD_BY_STATUS = (
    0.1  # of the log weights' variance; with less, a weight hardly gives the status away
)
_WEIGHT, _STRATUM = "\0weight", "\0stratum"  # no variable can have these names


class Override(NamedTuple):
    """A column is `constant` wherever the column `name` has this `value`."""

    name: str
    value: float
    constant: float


@dataclass(frozen=True)
class Derived:
    """A copy of `source`, but for its overrides: a forced variable, or a tied parent."""

    source: str
    overrides: tuple[Override, ...]

    def __call__(self, values: Mapping[str, Floats]) -> Floats:
        found = values[self.source]
        for name, value, constant in self.overrides:
            found = np.where(values[name] == value, constant, found)
        return found


class Regressand(NamedTuple):
    """A node to be modelled: the column `key` on the columns `inputs`, in its `active` rows."""

    name: str
    key: str
    inputs: tuple[str, ...]
    active: Mask


class Cells:
    """`values` has a column for each node, first filled at random, and some `derived` from those.

    A forced variable is derived from the value that it would have had unforced, which is the
    column that is drawn. `unknown` marks the cells that change from draw to draw. `statuses` has
    the status of each recorded time, which goes wherever the time does. `required` has the seen
    values of a forced variable that draws could undo, and NaN in its other rows.
    """

    def __init__(self, nodes: Sequence[Node], sample: Sample, rng: Generator) -> None:
        self._sample, self._rng = sample, rng
        self.values: dict[str, Floats] = {}
        self.unknown: dict[str, Mask] = {}
        self.predictors: dict[str, Predictor] = {}
        self.derived: dict[str, Derived] = {}
        self.required: dict[str, Floats] = {}
        self.clusters = clusters_of(sample)
        self.indicators = {node.name for node in nodes if node.is_indicator}
        self.design = self._add_design()
        design, found = [*self.design], []
        self.statuses = {node.name: node.status for node in nodes if node.status}
        for status in self.statuses.values():
            self._add(status, sample.columns[status].floats, False)
        variables = [node.name for node in nodes if not node.is_indicator]
        if is_weight_last := self._weight_follows_status(variables):
            design.remove(_WEIGHT)
        size = None if is_weight_last else self._measure_of_size(variables)
        for node in nodes:
            inputs = [self._input(parent, node) for parent in node.parents]
            inputs += [self.statuses[p] for p in node.parents if p in self.statuses]
            inputs += [] if node.is_indicator else design
            inputs = [key for key in inputs if key != _WEIGHT or size not in node.parents]
            varying = tuple([key for key in inputs if self.predictors[key].main_effects])
            found.append((node.name, self._add_node(node), varying))
        if is_weight_last:
            inputs = [*variables, *self.statuses.values(), *design]
            varying = tuple([key for key in inputs if self.predictors[key].main_effects])
            found.append((_WEIGHT, _WEIGHT, varying))
        self.regressands = self._regressands(found)

    def __len__(self) -> int:
        return len(self._sample)

    def recorded(self, key: str) -> Floats:
        """Return a column with NaN in place of its draws."""
        return np.where(self.unknown[key], np.nan, self.values[key])

    def affected_by(self, key: str) -> list[str]:
        """Return `key`, and then the columns that are derived from it."""
        found = [key]
        for name, one in self.derived.items():
            if not {one.source, *[override.name for override in one.overrides]}.isdisjoint(found):
                found += [name] * bool(self.unknown[name].any() or name in self.required)
        return found

    def _add_design(self) -> list[str]:
        """Weights and strata predict each variable (Reiter, Raghunathan and Kinney 2006)."""
        sample, survey = self._sample, self._sample.survey
        if sample.has_sampling_weights:
            logs = np.log(sample.counts / sample.cases).round(9)
            self._add(_WEIGHT, logs, len(np.unique(logs)) > MOST_FIXED_CLASSES)
        if survey is not None:
            self._add(_STRATUM, survey.stratum.astype(float), False)
        return list(self.values)

    def _weight_follows_status(self, variables: Sequence[str]) -> bool:
        """Say whether people were sampled by how their follow-up ended, as in a case-cohort study.

        A hazard that was given such a weight would know its own end. So the weight is then
        regressed on the variables, in place of predicting them.
        """
        if not self.statuses or _WEIGHT not in self.values or not np.ptp(self.values[_WEIGHT]):
            return False
        columns = [self._sample.columns[name].floats for name in variables]
        columns = [np.ones(len(self)), *[np.nan_to_num(one - np.nanmean(one)) for one in columns]]
        statuses = [self.values[status] for status in self.statuses.values()]
        ends = [own == value for own in statuses for value in np.unique(own)[:MOST_FIXED_CLASSES]]
        logs, designs = self.values[_WEIGHT], map(np.transpose, (columns, columns + ends))
        before, after = (np.var(logs - one @ np.linalg.lstsq(one, logs)[0]) for one in designs)
        return bool(before - after > _TOLD_BY_STATUS * max(float(before), 1e-9))

    def _measure_of_size(self, variables: Sequence[str]) -> str | None:
        """Return a number with blanks whose function the weight is, within each stratum.

        Its children then do without the weight, which would only measure the misfit of that
        function. And the weight is replaced by the number that it tells.
        """
        if not isinstance(self.predictors.get(_WEIGHT), Numeric):
            return None
        logs, strata = self.values[_WEIGHT], self.values.get(_STRATUM, np.zeros(len(self)))
        for name in variables:
            column = self._sample.columns[name].uncut or self._sample.columns[name]
            if is_number(column) and (told := size_told(logs, strata, column.floats)) is not None:
                self._add(_WEIGHT, told, True)
                return name
        return None

    def _add(self, key: str, values: Floats, is_numeric: bool) -> None:
        unknown = self.unknown[key] = np.isnan(values)
        seen = values[~unknown]
        values[unknown] = self._rng.choice(seen, np.count_nonzero(unknown))
        self.values[key], self.predictors[key] = values, _predictor(key, seen, is_numeric)

    def _add_node(self, node: Node) -> str:
        """Return the key of the column that the node's regression explains."""
        column = self._sample.columns[node.name].uncut or self._sample.columns[node.name]
        key, recorded = node.name, column.floats
        own, is_numeric = recorded.copy(), is_number(column)
        overrides = [
            Override(when.node, self._value(when), self._value(then)) for when, then in node.rules
        ]
        for override in overrides:
            own[self._may_hold(override) & (recorded == override.constant)] = np.nan
        if np.isnan(own).all() and overrides:  # it is forced wherever it is seen
            own = recorded.copy()
        if np.isnan(own).all():
            raise DataError(f"{quote(node.name)} is blank in every row, so it cannot be imputed")
        self._add(key := f"{key}\0unforced" if overrides else key, own, is_numeric)
        if overrides:
            is_seen = ~np.isnan(recorded)
            self._start_as_seen(key, overrides, recorded)
            self._derive(node.name, Derived(key, tuple(overrides)))
            if (self.unknown[node.name] & is_seen).any():
                self.required[node.name] = np.where(self.unknown[node.name], recorded, np.nan)
            self.unknown[node.name] &= ~is_seen
            self.values[node.name][is_seen] = recorded[is_seen]
            self.predictors[node.name] = _predictor(node.name, recorded[is_seen], is_numeric)
        return key

    def _start_as_seen(self, key: str, overrides: Sequence[Override], recorded: Floats) -> None:
        """Start a variable's unforced value, and the blanks that may force it, so as to give the
        `recorded` values. A chain could take long to find such a state.
        """
        own, is_seen = self.values[key], ~np.isnan(recorded)
        is_open = self.unknown[key] & is_seen
        for name, value, constant in overrides:
            values, unknown = self.values[name], self.unknown[name]
            others = values[~unknown & (values != value)]
            wrong = is_seen & (recorded != constant) & unknown & (values == value)
            if len(others) and wrong.any():
                values[wrong] = self._rng.choice(others, np.count_nonzero(wrong))
            if constant not in own[~self.unknown[key]]:  # so only forcing gives it
                values[is_open & unknown & (recorded == constant)] = value
                is_open &= values != value
        own[is_open] = recorded[is_open]

    def _input(self, parent: str, child: Node) -> str:
        """Return the key of a parent, held at a typical value where it has no effect.

        No seen value tells what a child would be if it were not forced. So the value that forces it
        has no effect on that, and a parent that is forced along with it is read as if it were not.
        """
        forcing = [rule.when for rule in child.rules]
        own = [when for when in forcing if when.node == parent]
        contexts = [*child.ties.get(parent, ()), *own]
        if not own and (forced := self.derived.get(parent)):
            together = {(when.node, self._value(when)) for when in forcing}
            if all((one.name, one.value) in together for one in forced.overrides):
                parent = forced.source
        key = "\0".join([parent, *[f"{node}={value}" for node, value in contexts]])
        if key not in self.values:
            seen = self.values[parent][~self.unknown[parent]]
            is_free = ~np.isin(seen, [self._value(when) for when in own])
            seen = seen[is_free] if is_free.any() else seen
            is_numeric = isinstance(self.predictors[parent], Numeric)
            typical = float(seen.mean() if is_numeric else np.sort(seen)[len(seen) // 2])
            overrides = [Override(one.node, self._value(one), typical) for one in contexts]
            self._derive(key, Derived(parent, tuple(overrides)))
            self.predictors[key] = _predictor(key, seen, is_numeric)
        return key

    def _derive(self, key: str, derived: Derived) -> None:
        unknown = self.unknown[derived.source].copy()
        for override in derived.overrides:
            unknown |= self.unknown[override.name]
        self.derived[key], self.values[key] = derived, derived(self.values)
        self.unknown[key] = unknown & ~self._is_overridden(derived)

    def _value(self, context: Context) -> float:
        column = self._sample.columns[context.node].uncut or self._sample.columns[context.node]
        if column.labels is None:
            return float(context.value)
        return column.labels.index(context.value) if context.value in column.labels else -1

    def _may_hold(self, override: Override) -> Mask:
        holds: Mask = self.values[override.name] == override.value
        return holds | self.unknown[override.name]

    def _is_overridden(self, derived: Derived) -> Mask:
        found = np.zeros(len(self), bool)
        for override in derived.overrides:
            found |= self._may_hold(override) & ~self.unknown[override.name]
        return found

    def _regressands(self, nodes: Sequence[tuple[str, str, tuple[str, ...]]]) -> list[Regressand]:
        """A blank that nothing seen depends on is drawn, but takes no part in any fit. So with
        dropout the draws are independent, and a node with no blank in or above it has no model.
        """
        needed = {key: np.zeros(len(self), bool) for key in self.values}
        required = {key: ~np.isnan(values) for key, values in self.required.items()}

        def need(keys: Iterable[str], rows: Mask) -> None:
            for key in keys:
                if (some := rows & (self.unknown[key] | required.get(key, False))).any():
                    needed[key] |= some
                    if derived := self.derived.get(key):
                        need([derived.source, *[one.name for one in derived.overrides]], some)

        for key, rows in required.items():
            need([key], rows)
        found = []
        for name, key, inputs in reversed(nodes):
            active = ~self.unknown[key] | needed[key]
            need(inputs, active)
            has_blanks = self.unknown[name].any() or needed[key].any()
            if has_blanks or any((self.unknown[one] & active).any() for one in inputs):
                found.append(Regressand(name, key, inputs, active))
        return found[::-1]


def _predictor(key: str, seen: Floats, is_numeric: bool) -> Predictor:
    if is_numeric and np.ptp(seen):
        return Numeric(key, seen)
    return Categorical(key, seen, every_class=len(np.unique(seen)) > MOST_FIXED_CLASSES)


def clusters_of(sample: Sample) -> Codes | None:
    """Return each row's cluster, unless most are one person, with no effect of their own."""
    if sample.survey is None or sample.survey.cluster is None:
        return None
    codes = np.unique(sample.survey.cluster, return_inverse=True)[1]
    return codes if codes.max() + 1 < 0.9 * len(codes) else None


def is_cluster_level(values: Floats, clusters: Codes | None) -> bool:
    """Return whether the seen `values` differ between clusters, and never within one."""
    if clusters is None:
        return False
    clusters, values = clusters[is_seen := ~np.isnan(values)], values[is_seen]
    examples = np.zeros(clusters.max(initial=0) + 1)
    examples[clusters] = values
    if not len(values) or (examples[clusters] != values).any():
        return False
    shares = np.unique(values, return_counts=True)[1] / len(values)
    agreements = len(values) - len(np.unique(clusters))
    return bool((shares @ shares) ** agreements < _BY_CHANCE)
