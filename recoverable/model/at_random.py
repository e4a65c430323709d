"""The edges of `missing A, B, C at random`.

Each blank depends on all that was recorded before it. This is the permutation model of Robins
(1997) without its dependence on later true values, and so a case of missing at random (Rubin 1976).
"""

from collections.abc import Collection, Container, Iterable, Mapping, Sequence

from recoverable.model.contexts import AtRandom, Context, Edge, Tie


def expand_at_random(
    statements: Iterable[Sequence[str]],
    complete: Sequence[str],
    indicator_of: Mapping[str, str],
    edges: Collection[Edge],
    plain: Container[Edge],
    ties: Iterable[Tie],
    times: Collection[str] = (),
) -> tuple[AtRandom, ...]:
    """Return what each list of names adds to `edges` and `ties`.

    `complete` are the variables that every row shows, and `plain` the edges that may not be tied.
    Censored `times` are recorded before all the names.
    """
    children: dict[str, dict[str, None]] = {}
    for tail, head in edges:
        children.setdefault(tail, {})[head] = None
    known_ties, expanded = set(ties), []
    for names in statements:
        new_edges, new_ties = [], []
        proxies = [(time, Context(indicator_of[time], "true")) for time in times]
        for name in [name for name in names if name not in times]:
            indicator = indicator_of[name]
            effects = _descendants(children, indicator)
            causes = [cause for cause in complete if cause not in effects]
            for earlier, is_blank in proxies:
                if earlier not in effects and is_blank.node not in effects:
                    causes += earlier, is_blank.node
                    tie = Tie(earlier, indicator, is_blank)
                    if (earlier, indicator) not in plain and tie not in known_ties:
                        known_ties.add(tie)
                        new_ties.append(tie)
            for cause in causes:
                if indicator not in (below := children.setdefault(cause, {})):
                    below[indicator] = None
                    new_edges.append((cause, indicator))
            proxies.append((name, Context(indicator, "true")))
        expanded.append(AtRandom(tuple(names), tuple(new_edges), tuple(new_ties)))
    return tuple(expanded)


def _descendants(children: Mapping[str, Iterable[str]], node: str) -> set[str]:
    found, waiting = {node}, [node]
    while waiting:
        fresh = [child for child in children.get(waiting.pop(), ()) if child not in found]
        found.update(fresh)
        waiting += fresh
    return found
