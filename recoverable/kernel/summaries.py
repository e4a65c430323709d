"""Counterexamples for a range, a quantile or a censored time, from those for a distribution.

The graph says nothing of what number each level is, and a level may be split into several that
act alike. So two worlds that differ on the chance of a level differ on a range, a capped mean or
a quantile, once the numbers are suitably placed. A subgroup may be placed to hold one level of
its variable, or all of them: worlds that differ at a single value of that condition will do, and
so will worlds that differ without it.

Worlds in which a censored time is either seen or blank are worlds in which each person is followed
for ever or lost at the start. So they refute it too.
"""

from recoverable.kernel.errors import Refused
from recoverable.kernel.worlds import Counterexample
from recoverable.model.mgraph import Model
from recoverable.model.query import Query


def refuted_query(model: Model, query: Query, counterexample: Counterexample) -> Query:
    """Return the plain query on which the worlds must differ, for them to refute `query`."""
    if not query.is_summary:
        return query
    for time in model.censored:
        if any(one.bound <= 0 for one in query.ranges.get(time, ())):
            raise Refused(f"no loss comes before {time}=0, so the worlds may agree on the query")
    ruled = {node for rule in model.rules for node, _ in rule}
    contexts = ruled | {tie.unless.node for tie in model.ties}
    placed = [*query.ranges, *query.of * (query.quantile is not None)]
    # A rule may empty an outcome's range, though the worlds leave that outcome out.
    mattering = ruled.intersection(query.of).union(counterexample.worlds[0])
    for name in [name for name in placed if name in mattering]:
        # Declared levels cannot be split. They can be permuted, which serves an outcome's range.
        if name in contexts or (
            name in model.levels and (name in query.given or query.quantile is not None)
        ):
            raise Refused(f"the levels of {name} are fixed, so the worlds may agree on the query")
    return query.plain([name for name in query.subgroups if name not in counterexample.at])
