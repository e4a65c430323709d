"""Seeded families of problems, each a model text with a query.

A family is a function from a seed to problems. Nothing here imports `recoverable`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from graphlib import TopologicalSorter
from itertools import combinations, pairwise, permutations, product
from random import Random
from typing import TypeVar

Edge = tuple[str, str]
T = TypeVar("T")


@dataclass
class Problem:
    """A graph and a query. Each group in `confounded` shares one unnamed hidden cause.

    Each of `implications` is a `=>`, and is not among the `edges`.
    """

    name: str
    variables: list[str]
    indicator_of: dict[str, str]
    edges: list[Edge]
    query: str
    confounded: list[tuple[str, ...]] = field(default_factory=list)
    latents: list[str] = field(default_factory=list)
    implications: list[Edge] = field(default_factory=list)
    selection: str | None = None
    population: list[list[str]] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)  # whole lines

    @property
    def text(self) -> str:
        """The graph in the model language, without the query."""
        masked: dict[str, list[str]] = {}
        for variable, indicator in self.indicator_of.items():
            masked.setdefault(indicator, []).append(variable)
        lines = [f"variable {name}" for name in self.variables]
        lines += [f"latent {name}" for name in self.latents]
        for indicator, group in masked.items():
            alias = "" if indicator == f"M_{group[0]}" else f" as {indicator}"
            lines.append(f"missing {', '.join(group)}{alias}")
        lines += [f"selection {self.selection}"] if self.selection else []
        lines += [f"population {', '.join(table)}" for table in self.population]
        lines += [f"{cause} -> {effect}" for cause, effect in self.edges]
        lines += [f"{cause} => {effect}" for cause, effect in self.implications]
        lines += [
            " <-> ".join(group) if len(group) == 2 else f"associated {', '.join(group)}"
            for group in self.confounded
        ]
        return "\n".join(lines + self.sources) + "\n"


def numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number}" for number in range(1, count + 1)]


def one_indicator_each(variables: Iterable[str]) -> dict[str, str]:
    return {name: f"M_{name}" for name in variables}


def some(rng: Random, items: Iterable[T], chance: float) -> list[T]:
    """Each item, independently, with that chance."""
    return [item for item in items if rng.random() < chance]


def subsets(items: Sequence[T]) -> Iterator[list[T]]:
    for size in range(len(items) + 1):
        yield from map(list, combinations(items, size))


def probability(of: Sequence[str], given: Sequence[str] = (), do: Sequence[str] = ()) -> str:
    context = [f"do({', '.join(do)})", *given] if do else given
    return f"P({', '.join(of)}{' | ' if context else ''}{', '.join(context)})"


def usual_query(rng: Random, variables: Sequence[str]) -> str:
    """A joint, marginal, conditional or causal query. `variables` are in causal order."""
    first, last, other = rng.sample(range(len(variables)), 3)
    x, y, z = variables[min(first, last)], variables[max(first, last)], variables[other]
    return rng.choice(
        [
            "joint",
            probability([y]),
            probability([x, y]),
            probability([y], [x]),
            probability([x], [y]),
            probability([y], [x, z]),
            probability([y], do=[x]),
            probability([y], [z], do=[x]),
        ]
    )


def two_variables(seed: int = 0) -> Iterator[Problem]:
    """Every graph on two partly observed variables in which Y does not cause X, five queries each.

    Indicators cause no variable. There are 6,144 graphs, whatever the seed.
    """
    variables, indicator_of = ["X", "Y"], one_indicator_each("XY")
    indicators = list(indicator_of.values())
    arrows = subsets([("X", "Y"), *product(variables, indicators)])
    between_indicators = [[], *([edge] for edge in permutations(indicators, 2))]
    hidden = subsets(list(combinations(variables + indicators, 2)))
    for number, (edges, link, pairs) in enumerate(product(arrows, between_indicators, hidden)):
        for query in ("P(X, Y)", "P(X)", "P(Y)", "P(Y | X)", "P(Y | do(X))"):
            name = f"two_variables-{number}"
            yield Problem(name, variables, indicator_of, edges + link, query, list(pairs))


def _mechanism_edges(variables: list[str]) -> list[Edge]:
    """Every edge into an indicator but self-censoring, with the indicators in one order."""
    indicator_of = one_indicator_each(variables)
    edges = [(cause, indicator_of[masked]) for cause, masked in permutations(variables, 2)]
    return [*edges, *combinations(indicator_of.values(), 2)]


def _mechanism(name: str, variables: list[str], edges: list[Edge]) -> Problem:
    dependent = [*combinations(variables, 2), *edges]
    return Problem(name, variables, one_indicator_each(variables), dependent, "joint")


def mechanisms3(seed: int = 0) -> Iterator[Problem]:
    """The joint of three dependent variables, under all 512 mechanisms without self-censoring."""
    variables = numbered("X", 3)
    for number, edges in enumerate(subsets(_mechanism_edges(variables))):
        yield _mechanism(f"mechanisms3-{number}", variables, edges)


def mechanisms5(seed: int = 0, count: int = 300) -> Iterator[Problem]:
    """The joint of four or five dependent variables, under a random mechanism."""
    rng = Random(seed)
    for number in range(count):
        variables = numbered("X", 4 + number % 2)
        edges = rng.sample(_mechanism_edges(variables), rng.randint(4, 3 * len(variables) - 2))
        yield _mechanism(f"mechanisms5-{number}", variables, edges)


def confounded(seed: int = 0, count: int = 500) -> Iterator[Problem]:
    """Three or four variables, two or three of them partly observed, with hidden causes."""
    rng = Random(seed)
    for number in range(count):
        variables = numbered("X", rng.randint(3, 4))
        indicator_of = one_indicator_each(rng.sample(variables, 6 - len(variables)))
        nodes = [*variables, *indicator_of.values()]
        own = list(indicator_of.items())
        edges = some(rng, (edge for edge in combinations(nodes, 2) if edge not in own), 0.45)
        edges += some(rng, own, 0.08)
        pairs = rng.sample(list(combinations(nodes, 2)), rng.choice((0, 1, 1, 2, 3)))
        query = usual_query(rng, variables)
        yield Problem(f"confounded-{number}", variables, indicator_of, edges, query, list(pairs))


def crowded(seed: int = 0, count: int = 200) -> Iterator[Problem]:
    """Five to eight variables, all but a few partly observed, with up to three causes a blank."""
    rng = Random(seed)
    for number in range(count):
        variables = numbered("X", size := rng.randint(5, 8))
        indicator_of = one_indicator_each(rng.sample(variables, size - rng.randint(0, 2)))
        edges = some(rng, combinations(variables, 2), 0.5)
        edges += some(rng, combinations(indicator_of.values(), 2), 0.2)
        for masked, indicator in indicator_of.items():
            others = [name for name in variables if name != masked]
            edges += [(cause, indicator) for cause in rng.sample(others, rng.randint(0, 3))]
        nodes = [*variables, *indicator_of.values()]
        pairs = rng.sample(list(combinations(nodes, 2)), rng.randint(0, 2))
        query = usual_query(rng, variables)
        yield Problem(f"crowded-{number}", variables, indicator_of, edges, query, list(pairs))


def study(rng: Random, size: int, hazards: int = 2, query: str | None = None) -> Problem:
    """Variables measured four to a visit, each depending on this visit and the one before.

    Two in five are partly observed, for reasons at the same visits. `hazards` further edges may
    stand in the way: self-censoring, a hidden cause of an indicator, or a link between indicators.
    """
    variables = numbered("V", size)
    masked = sorted(rng.sample(range(size), max(1, 2 * size // 5)))
    indicator_of = one_indicator_each(variables[place] for place in masked)

    def around(place: int) -> list[str]:
        visit = place - place % 4
        return [
            name for name in variables[max(0, visit - 4) : visit + 4] if name != variables[place]
        ]

    edges: list[Edge] = []
    for place, name in enumerate(variables):
        earlier = variables[max(0, place - place % 4 - 4) : place]
        edges += [(cause, name) for cause in rng.sample(earlier, min(place, rng.randint(1, 3)))]
    for place in masked:
        reasons = rng.sample(around(place), rng.randint(1, 2))
        edges += [(reason, f"M_{variables[place]}") for reason in reasons]
    pairs: list[tuple[str, ...]] = []
    for place in rng.sample(range(size - 2), min(3, size // 10)):
        pairs.append((variables[place], variables[place + rng.randint(1, 2)]))
    for rank in rng.sample(range(len(masked)), min(hazards, len(masked))):
        name, kind = variables[masked[rank]], rng.random()
        if kind < 0.15:
            edges.append((name, indicator_of[name]))
        elif kind < 0.45 or rank == 0:
            pairs.append((rng.choice(around(masked[rank])), indicator_of[name]))
        else:
            edges.append((f"M_{variables[masked[rank - 1]]}", indicator_of[name]))
    start = rng.randint(0, max(0, size - 8))
    query = query or usual_query(rng, variables[start : start + 8])
    return Problem(f"study-{size}", variables, indicator_of, edges, query, pairs)


def studies(seed: int = 0, count: int = 300) -> Iterator[Problem]:
    """Studies of 8 to 40 variables."""
    rng = Random(seed)
    for number in range(count):
        problem = study(rng, rng.randint(8, 40), hazards=rng.randint(1, 5))
        problem.name = f"studies-{number}"
        yield problem


def large_studies(seed: int = 0, count: int = 30) -> Iterator[Problem]:
    """Studies of 100 and of 1,000 variables. At least a third ask for the joint."""
    rng = Random(seed)
    for number in range(count):
        size = 100 if number < count // 2 else 1000
        problem = study(rng, size, rng.randint(0, 4), None if number % 3 else "joint")
        problem.name = f"large_studies-{number}"
        yield problem


def no_missing(seed: int = 0, count: int = 300) -> Iterator[Problem]:
    """Causal queries on 4 to 20 fully observed variables: the ground of ID and IDC."""
    rng = Random(seed)
    for number in range(count):
        variables = numbered("X", size := rng.randint(4, 20))
        edges = some(rng, combinations(variables, 2), min(0.6, 3.5 / size))
        pairs = some(rng, combinations(variables, 2), rng.uniform(0.8, 2.5) / size)
        outcomes = variables[-rng.randint(1, 2) :]
        others = rng.sample(variables[: -len(outcomes)], size - len(outcomes))
        treated = rng.randint(1, min(3, len(others)))
        given = others[treated : treated + rng.choice((0, 0, 1, 2))]
        query = probability(outcomes, given, do=others[:treated])
        yield Problem(f"no_missing-{number}", variables, {}, edges, query, list(pairs))


def hedges(seed: int = 0, count: int = 60) -> Iterator[Problem]:
    """A causal chain of 3 to 62 variables, all joined by a tree of hidden causes.

    The first variable's effect on the last is then not identified. Every third tree lacks an edge.
    """
    rng = Random(seed)
    for number in range(count):
        treatment, *rest = variables = numbered("X", 3 + number)
        order = rng.sample(rest, len(rest))
        pairs = [(rng.choice(order[max(0, at - 2) : at]), order[at]) for at in range(1, len(order))]
        pairs.append((treatment, rng.choice(rest)))
        if number % 3 == 2:
            pairs.remove(rng.choice(pairs))
        query = probability(variables[-1:], do=[treatment])
        edges = list(pairwise(variables))
        yield Problem(f"hedges-{number}", variables, {}, edges, query, list(pairs))


def colluding_paths(seed: int = 0, count: int = 60) -> Iterator[Problem]:
    """`full`, with a path of 1 to 60 colliders between a variable and its indicator.

    The full law is then not identified. Every third path is broken in one place.
    """
    rng = Random(seed)
    for number in range(count):
        variables = numbered("X", 2 + number)
        indicator_of = one_indicator_each([variables[0], *some(rng, variables[1:], 0.6)])
        inner = [rng.choice([name, indicator_of.get(name, name)]) for name in variables[1:]]
        pairs = list(pairwise([variables[0], *inner, "M_X1"]))
        if number % 3 == 2:
            pairs.remove(rng.choice(pairs))
        edges = []
        if (first := (variables[0], inner[0])) in pairs and rng.random() < 0.5:
            pairs.remove(first)
            edges.append(first)
        if (inner[-1], "M_X1") in pairs and inner[-1] not in variables and rng.random() < 0.5:
            pairs.remove((inner[-1], "M_X1"))
            edges.append(("M_X1", inner[-1]))
        name = f"colluding_paths-{number}"
        yield Problem(name, variables, indicator_of, edges, "full", list(pairs))


def _any_query(rng: Random, variables: list[str], indicators: list[str]) -> str:
    *earlier, y = sorted(rng.sample(variables, 3), key=variables.index)
    indicator = rng.choice(indicators)
    return rng.choice(
        [
            usual_query(rng, variables),
            usual_query(rng, variables),
            "full",
            probability([y], do=earlier),
            probability([y], [f"{indicator}=true"]),
            probability([y], [earlier[0], f"{indicator}={rng.choice(('true', 'false'))}"]),
            probability([y], [f"{indicator}=true"], do=earlier[:1]),
            probability([indicator], earlier),
            probability([y, indicator]),
        ]
    )


def whole_language(seed: int = 0, count: int = 500) -> Iterator[Problem]:
    """Three to seven variables, with all that the other families leave out.

    Indicators cause variables and mask groups; latents have names and parents; groups are
    `associated`; queries have two treatments, or name indicators.
    """
    rng = Random(seed)
    for number in range(count):
        variables = numbered("X", rng.randint(3, 7))
        masked = rng.sample(variables, rng.randint(2, min(4, len(variables))))
        indicator_of = one_indicator_each(masked)
        if rng.random() < 0.4:
            indicator_of |= dict.fromkeys(masked[: rng.randint(2, 3)], "M_visit")
        indicators = list(dict.fromkeys(indicator_of.values()))
        nodes = list(variables)
        for indicator in indicators:
            nodes.insert(rng.randint(1, len(nodes)), indicator)
        own = list(indicator_of.items())
        edges = some(rng, (e for e in combinations(nodes, 2) if e not in own), 2.4 / len(nodes))
        edges += some(rng, (e for e in own if nodes.index(e[0]) < nodes.index(e[1])), 0.1)
        latents = numbered("U", rng.choice((0, 0, 1, 1, 2)))
        for latent in latents:
            cause, *effects = sorted(rng.sample(nodes, rng.randint(3, 4)), key=nodes.index)
            edges += some(rng, [(cause, latent)], 0.3) + [(latent, effect) for effect in effects]
        groups = some(rng, [tuple(rng.sample(variables, 3)), tuple(rng.sample(nodes, 2))], 0.25)
        query = _any_query(rng, variables, indicators)
        name = f"whole_language-{number}"
        yield Problem(name, variables, indicator_of, edges, query, groups, latents)


def trial(rng: Random, visits: int, hazards: int = 0, query: str | None = None) -> Problem:
    """A randomised trial that nobody returns to. Some visits have a test, which may be skipped.

    `hazards` further edges may make leaving depend on what is never seen.
    """
    scores = numbered("Y", visits)
    variables, edges, implications = ["Arm", "Y0"], [], []
    for before, score in pairwise(["Y0", *scores]):
        left, known = f"M_{score}", ["Arm", *variables[-2:]]
        edges += [(before, score), *[(name, score) for name in some(rng, known, 0.6)]]
        edges += [(name, left) for name in some(rng, known, 0.6)]
        implications += [(f"M_{before}", left)] * (before != "Y0")
        variables.append(score)
        if rng.random() < 0.3:
            variables.append(test := score.replace("Y", "Test"))
            edges += [(score, test), *some(rng, [(score, f"M_{test}")], 0.5)]
            implications.append((left, f"M_{test}"))
    pairs: list[tuple[str, ...]] = []
    for _ in range(hazards):
        hazard = rng.choice(variables[2:]), f"M_{rng.choice(variables[2:])}"
        (pairs if rng.random() < 0.3 else edges).append(hazard)
    effect = probability(scores[-1:], do=["Arm"])
    query = query or rng.choice([effect, "full", usual_query(rng, variables)])
    indicator_of, edges = one_indicator_each(variables[2:]), list(dict.fromkeys(edges))
    name, pairs = f"trial-{visits}", list(dict.fromkeys(pairs))
    return Problem(name, variables, indicator_of, edges, query, pairs, [], implications)


def trials(seed: int = 0, count: int = 300) -> Iterator[Problem]:
    """Trials of two to eight visits, with dropout."""
    rng = Random(seed)
    for number in range(count):
        problem = trial(rng, rng.randint(2, 8), rng.choice((0, 0, 1, 1, 2)))
        yield replace(problem, name=f"trials-{number}")


def _with_implications(rng: Random, problem: Problem, order: Sequence[str]) -> Problem:
    """`order` has the indicators so that no edge leads back."""
    links = list(combinations(order, 2))
    implications = some(rng, links, 0.5) or links[:1]
    edges = [edge for edge in problem.edges if edge not in implications]
    return replace(problem, edges=edges, implications=implications)


def _with_selection(rng: Random, problem: Problem) -> Problem:
    nodes = [*problem.variables, *dict.fromkeys(problem.indicator_of.values())]
    causes = rng.sample(problem.variables, rng.randint(1, 2)) + some(rng, nodes, 0.05)
    tables = [
        [name for name in problem.variables if rng.random() < (0.8 if name in causes else 0.25)]
        for _ in range(rng.randint(0, 2))
    ]
    return replace(
        problem,
        edges=problem.edges + [(cause, "S") for cause in dict.fromkeys(causes)],
        confounded=problem.confounded + [(node, "S") for node in some(rng, nodes, 0.04)],
        selection="S",
        population=[list(table) for table in dict.fromkeys(map(tuple, tables)) if table],
    )


def _causal_order(problem: Problem) -> list[str]:
    sorter = TopologicalSorter(dict.fromkeys(problem.indicator_of.values(), ()))
    for cause, effect in problem.edges:
        sorter.add(effect, cause)
    return [node for node in sorter.static_order() if node in problem.indicator_of.values()]


def implied_blanks(seed: int = 0, count: int = 500) -> Iterator[Problem]:
    """The problems of `confounded`, where one blank implies another. A fifth ask for `full`."""
    rng = Random(seed)
    for number, problem in enumerate(confounded(seed + 1, count)):
        query = problem.query if number % 5 else "full"
        problem = _with_implications(rng, problem, _causal_order(problem))
        yield replace(problem, name=f"implied_blanks-{number}", query=query)


def selected_samples(seed: int = 0, count: int = 400) -> Iterator[Problem]:
    """Three to six variables in a selected sample, with up to two blanks and population tables."""
    rng = Random(seed)
    for number in range(count):
        variables = numbered("X", rng.randint(3, 6))
        indicator_of = one_indicator_each(rng.sample(variables, rng.choice((0, 0, 1, 2))))
        edges = some(rng, combinations(variables, 2), 0.45)
        edges += some(rng, product(variables, indicator_of.values()), 0.2)
        pairs = list(some(rng, combinations(variables, 2), 0.06))
        name, query = f"selected_samples-{number}", usual_query(rng, variables)
        yield _with_selection(rng, Problem(name, variables, indicator_of, edges, query, pairs))


def _odds_ratio(rng: Random, variables: list[str]) -> str:
    outcome, exposure, *others = rng.sample(variables, len(variables))
    given = some(rng, others, 0.6)
    return f"OR({outcome}, {exposure}{' | ' if given else ''}{', '.join(given)})"


def odds_ratios(seed: int = 0, count: int = 300) -> Iterator[Problem]:
    """Odds ratios under blanks, under blanks that imply blanks, and under selection."""
    rng = Random(seed)
    families = [
        family(seed + 1, count) for family in (confounded, implied_blanks, selected_samples)
    ]
    for number in range(count):
        problem = next(families[number % 3])
        query = _odds_ratio(rng, problem.variables)
        yield replace(problem, name=f"odds_ratios-{number}", query=query)


def every_statement(seed: int = 0, count: int = 500) -> Iterator[Problem]:
    """The problems of `whole_language`, with `=>`, selection and odds ratios in any mixture."""
    rng = Random(seed)
    for number, problem in enumerate(whole_language(seed + 1, count)):
        if rng.random() < 0.7:
            problem = _with_implications(rng, problem, _causal_order(problem))
        if rng.random() < 0.4:
            problem = _with_selection(rng, problem)
        query = _odds_ratio(rng, problem.variables) if rng.random() < 0.2 else problem.query
        yield replace(problem, name=f"every_statement-{number}", query=query)


def _with_sources(rng: Random, problem: Problem, count: int, seen: float = 0.8) -> Problem:
    """Return the problem with sources that each measure about the share `seen` of its variables.

    All but the first may be experiments, and may be of other people.
    """
    variables, lines = problem.variables, []
    for number in range(count):
        do = rng.sample(variables, rng.choice((0, 1, 1, 2)) if number else 0)
        rest = [name for name in variables if name not in do]
        of = some(rng, rest, seen) or rest[-1:]
        given = [of.pop(rng.randrange(len(of)))] if of[1:] and rng.random() < 0.15 else []
        given += [f"{problem.selection}=true"] if problem.selection and rng.random() < 0.6 else []
        of = [name + "*" * (name in problem.indicator_of and rng.random() < 0.7) for name in of]
        differs = rng.sample(rest + problem.latents, rng.choice((0, 0, 1)) if number else 0)
        line = f"source study{number + 1}: {probability(of, given, do)}"
        lines.append(line + f" differs in {', '.join(differs)}" * bool(differs))
    return replace(problem, sources=lines)


def several_sources(seed: int = 0, count: int = 400) -> Iterator[Problem]:
    """Two to four sources on three to six variables, of which at most one has blanks."""
    rng = Random(seed)
    for number in range(count):
        variables = numbered("V", rng.randint(3, 6))
        pairs = list(combinations(variables, 2))
        indicator_of = one_indicator_each(rng.sample(variables, rng.random() < 0.4))
        edges = some(rng, pairs, 0.5) + [(rng.choice(variables), m) for m in indicator_of.values()]
        query, name = usual_query(rng, variables), f"several_sources-{number}"
        problem = Problem(name, variables, indicator_of, edges, query, [*some(rng, pairs, 0.2)])
        if rng.random() < 0.2:
            problem = replace(problem, selection="S", edges=[*edges, (rng.choice(variables), "S")])
        yield _with_sources(rng, problem, rng.randint(2, 4))


def large_sources(seed: int = 0, count: int = 30) -> Iterator[Problem]:
    """Five sources on the studies of 100 variables. At least a third ask for the joint."""
    rng = Random(seed)
    for number in range(count):
        problem = study(rng, 100, rng.randint(0, 4), None if number % 3 else "joint")
        problem.name = f"large_sources-{number}"
        yield _with_sources(rng, problem, 5, rng.choice((0.7, 0.9, 0.97)))


def sources_with_every_statement(seed: int = 0, count: int = 500) -> Iterator[Problem]:
    """The problems of `every_statement`, with one to three sources."""
    rng = Random(seed)
    for number, problem in enumerate(every_statement(seed + 1, count)):
        problem = replace(problem, name=f"sources_with_every_statement-{number}")
        yield _with_sources(rng, problem, rng.randint(1, 3), 0.9)


FAMILIES: dict[str, Callable[[int], Iterator[Problem]]] = {
    "two_variables": two_variables,
    "mechanisms3": mechanisms3,
    "mechanisms5": mechanisms5,
    "confounded": confounded,
    "crowded": crowded,
    "studies": studies,
    "large_studies": large_studies,
    "no_missing": no_missing,
    "hedges": hedges,
    "colluding_paths": colluding_paths,
    "whole_language": whole_language,
    "trials": trials,
    "implied_blanks": implied_blanks,
    "selected_samples": selected_samples,
    "odds_ratios": odds_ratios,
    "every_statement": every_statement,
    "several_sources": several_sources,
    "large_sources": large_sources,
    "sources_with_every_statement": sources_with_every_statement,
}
