"""Which rows stand behind a term: the sample's with some gates open, or a population table's."""

from dataclasses import replace

import numpy as np

from recoverable.data.sample import MISSING, Column, Floats, Sample
from recoverable.formula.nodes import Term
from recoverable.kernel.bits import Nodes
from recoverable.kernel.dag import Dag
from recoverable.statistics.one_step.functional import ONE, Equals, Function, product
from recoverable.statistics.one_step.functional import TABLE as TABLE


def stacked(dag: Dag, sample: Sample) -> Sample:
    """Return the sample's rows, and then those of each population table, scaled to the same
    total.
    """
    if not dag.population:
        return sample
    tables = [sample, *(sample.populations or [sample.population(dag.named(dag.population[0]))])]
    scales = [sample.counts.sum() / table.counts.sum() for table in tables]

    def joined(whole: Column, parts: list[Column | None]) -> Column:
        codes = [
            np.full(len(table), MISSING) if part is None else part.codes
            for table, part in zip(tables, parts, strict=True)
        ]
        uncut = whole.uncut and joined(whole.uncut, [part and part.uncut for part in parts])
        return replace(whole, codes=np.concatenate(codes), uncut=uncut)

    def scaled(parts: list[Floats], power: int) -> Floats:
        return np.concatenate([part * s**power for part, s in zip(parts, scales, strict=True)])

    columns = {n: joined(c, [t.columns.get(n) for t in tables]) for n, c in sample.columns.items()}
    places = np.arange(len(tables))
    columns[TABLE] = Column(np.repeat(places, [len(t) for t in tables]), tuple(map(str, places)))
    counts = scaled([table.counts for table in tables], 1)
    variances = np.maximum(scaled([table.variances for table in tables], 2), 1e-12 * counts**2)
    cases, person = scaled([table.cases for table in tables], 0), sample.person
    if person is not None:
        person = np.concatenate([person, person.max() + 1 + np.arange(len(cases) - len(person))])
    return Sample(columns, counts, variances, cases, person=person)


def table_of(dag: Dag, term: Term) -> int:
    """Return the place of the term's population table, from 1, or else 0."""
    if term.source:
        return 0
    events = term.head + term.given
    nodes = dag.nodes(event.variable for event in events)
    is_starless = dag.nodes(e.name for e in events if not (e.proxy or e.is_recorded)) & dag.partly
    if not (is_starless or dag.selection & ~nodes or dag.sources):
        return 0
    return next(place for place, table in enumerate(dag.population, 1) if not nodes & ~table)


def rows_of(dag: Dag, table: int = 0, gates: Nodes = 0) -> Function:
    """Return the function that is 1 in the rows of that table where these gates are open."""
    indicators = dag.named(dag.implying(gates & dag.indicators))
    source = Equals(TABLE, table) if dag.population else ONE
    return product([(source, 1), *[(Equals(name, 0), 1) for name in indicators]])
