"""Judge answers by listing every cell of a small model. It shares no product code but JSON's."""

import re
from functools import reduce

import numpy as np

from recoverable.formula.to_json import formula_to_json
from recoverable.model.sources import Source

TRUTH = ("false", "true")
NO_VALUE = 7.0  # for a ratio to zero, which must not matter


class Judge:
    """Every array has an axis for each node and each recorded column, perhaps of length 1."""

    def __init__(self, model, levels):
        self.model, self.levels = model, levels
        self.sizes = {node: len(names) for node, names in levels.items()}
        self.sizes |= {f"{name}*": self.sizes[name] + 1 for name in model.indicator_of}
        self.axis = {node: place for place, node in enumerate(self.sizes)}

    def spread(self, family, cells):
        cells = np.reshape(cells, [self.sizes[node] for node in family])
        cells = cells.transpose(np.argsort([self.axis[node] for node in family]))
        return cells.reshape([size if n in family else 1 for n, size in self.sizes.items()])

    def only(self, node, value):
        return self.spread([node], np.eye(self.sizes[node])[self.levels[node].index(value)])

    def total(self, cells, nodes):
        for node in nodes:
            times = self.sizes[node] // cells.shape[self.axis[node]]
            cells = cells.sum(self.axis[node], keepdims=True) * times
        return cells

    def at(self, cells, values):
        for node, value in values.items():
            cells = self.total(cells * self.only(node, value), [node])
        return cells

    def recording(self, name):
        """Return 1 where the recorded column agrees with the variable and its indicator."""
        size = self.sizes[name]
        rows = [np.eye(size, size + 1), np.eye(size + 1)[[size] * size]]
        return self.spread([self.model.indicator_of[name], name, f"{name}*"], rows)

    def margin(self, tables, kept, do=()):
        """Return the law of the nodes and recorded columns in `kept`, under `do`."""
        factors = [table for node, table in tables.items() if node not in do]
        cells = reduce(np.multiply, factors, self.spread([], 1.0))
        columns = [name[:-1] for name in kept if name.endswith("*")]
        behind = [*columns, *[self.model.indicator_of[name] for name in columns]]
        cells = self.total(cells, [n for n in tables if n not in (*kept, *do, *behind)])
        for name in columns:
            cells = self.total(cells * self.recording(name), [name])
        return self.total(cells, set(behind) - {*kept, *do, *columns})

    def keeping_to_contexts(self, node, cells):
        ties = [tie for tie in self.model.ties if tie.head == node]
        for tie in ties * 2 * len(ties):  # the largest cell spreads to all that are tied to it
            same = cells.max(self.axis[tie.tail], keepdims=True)
            cells = np.where(self.only(*tie.unless), same, cells)
        for when, then in self.model.rules:
            if then.node == node:
                cells = np.where(self.only(*when), self.only(*then), cells)
        return cells / cells.sum(self.axis[node], keepdims=True)

    def random_table(self, node, rng):
        family = [*self.model.graph.pred[node], node]
        cells = rng.uniform(0.2, 1, [self.sizes[n] for n in family]) ** 2
        return self.keeping_to_contexts(node, self.spread(family, cells))

    def valid_table(self, node, parents, rows):
        """Return a world's table, once it is seen to be one that the model allows."""
        model, cells = self.model, self.spread([*parents, node], np.array(rows, float))
        assert set(parents) <= set(model.graph.pred[node])
        forced = disputed = self.spread([], 0.0)
        rules = [rule for rule in model.rules if rule.then.node == node]
        for when, then in rules:
            forced = forced + self.only(*when)
            for other in rules:
                disputed = disputed + self.only(*when) * self.only(*other.when) * (
                    other.then != then
                )
        assert np.all(np.isclose(self.keeping_to_contexts(node, cells), cells) | (disputed > 0))
        assert node in model.latents + model.confounders or np.all(cells + forced > 0)
        return cells


def known_laws(model):
    rows = Source("", model.variables, blank=tuple(model.indicator_of), selected=model.selections)
    return [*(model.sources or [rows]), *[Source("", table) for table in model.population]]


def own_nodes(model, source):
    return [*source.differs, *model.indicators, *model.selections] if source.name else []


def level_names(model, sizes, named):
    """Name each node's levels: as declared, or as `named`, or else by number."""
    numbers = {node: tuple(map(str, range(sizes.get(node, 2)))) for node in model.graph}
    return (
        numbers
        | {**named, **model.levels}
        | dict.fromkeys(model.indicators + model.selections, TRUTH)
    )


def divided(above, below, otherwise=NO_VALUE):
    return np.where(below > 0, above / np.where(below > 0, below, 1), otherwise)


class World:
    """A random model, in which the JSON of an expression has a value."""

    def __init__(self, model, rng):
        sizes = {name: rng.integers(2, 4) for name in model.variables}
        self.model, self.judge = model, Judge(model, level_names(model, sizes, {}))
        target = {node: self.judge.random_table(node, rng) for node in model.graph}
        self.target, self.tables = target, {"": target}
        for source in known_laws(model):
            own = {node: self.judge.random_table(node, rng) for node in own_nodes(model, source)}
            self.tables[source.name] = target | own

    def term(self, part):
        """Return the probability of all its events, that of its condition, and what it holds."""
        model, tables = self.model, self.tables[part.get("source", "")]
        head = axes(model, part["p"], part["p"] + part["given"])
        given, do = axes(model, part["given"], part["given"]), axes(model, part.get("do", ()), ())
        above, below = (self.judge.margin(tables, side, do) for side in (head | given, given))
        return above, below, {name: level for name, level in (head | given | do).items() if level}

    def value(self, formula, is_observed=False, otherwise=NO_VALUE):
        judge, model = self.judge, self.model

        def value(part):
            if "p" in part:
                assert not is_observed or any(is_shown(model, s, part) for s in known_laws(model))
                above, below, held = self.term(part)
                return judge.at(divided(above, below, otherwise), held)
            if "sum" in part:
                cells = value(part["sum"])  # a proxy that must be seen has its variable's axis
                over = [
                    n if cells.shape[judge.axis[n]] > 1 else n.rstrip("*") for n in part["over"]
                ]
                return judge.total(cells, over)
            if "ratio" in part:
                above, below = map(value, part["ratio"])
                return above * divided(1.0, below, otherwise)
            if "ref" in part:
                return judge.at(value(formula["definitions"][part["ref"]]), part.get("at", {}))
            if "solve" in part:
                raise NotImplementedError
            if "is" in part:
                return judge.only(*part["is"].split("="))
            if "number" in part:
                return judge.spread([], float(part["number"]))
            parts = map(value, next(iter(part.values())))
            parts = np.broadcast_arrays(judge.spread([], 1.0), *parts)
            return np.prod(parts, 0) if "product" in part else np.sum(parts[1:], 0)

        return value(formula["body"])


def judge_step(world, step, values):
    """A step that rewrites one term must hold wherever both sides have a value."""
    judge, before = world.judge, formula_to_json(step.before)["body"]
    if "p" in before and step.is_equation:
        above, below, held = world.term(before)
        otherwise = np.nan if world.model.rules else NO_VALUE
        after = world.value(formula_to_json(step.after), otherwise=otherwise)
        gap = np.nan_to_num(after * judge.at(below, held) - judge.at(above, held))
        for name in world.model.indicator_of:
            if gap.shape[judge.axis[f"{name}*"]] > 1:  # it agrees with the variable and its blank
                gap = gap * judge.at(judge.recording(name), held)
        for name, levels in re.findall(r"(\w+) is not (\w+(?: or \w+)*)", step.fact):
            gap = gap * (1 - sum(judge.only(name, level) for level in levels.split(" or ")))
        assert np.allclose(judge.at(gap, values), 0, atol=1e-10), step.to_dict()


def judge_formula(model, query, formula, rng):
    """The formula must equal the query in a random model, wherever its condition can occur."""
    world = World(model, rng)
    judge, target, claimed = world.judge, world.target, world.value(formula, is_observed=True)
    above, below = (
        judge.margin(target, n, query.do) for n in (query.of + query.given, query.given)
    )
    if query.odds_ratio:
        exists = np.all(above > 0, tuple([judge.axis[n] for n in query.of]), keepdims=True)
        above, claimed = (odds_ratios(judge, cells, query.of) for cells in (above, claimed))
        above, below = above * exists, exists
    assert np.allclose(judge.at(claimed * below - above, query.values), 0, atol=1e-10)


def axes(model, atoms, beside):
    """Return each atom's axis and value. A proxy is its variable where it is known to be seen."""
    false = {atom.removesuffix("=false") for atom in beside if atom.endswith("=false")}
    for _ in model.implications:
        false |= {tail for tail, head in model.implications if head in false}
    pairs = [atom.partition("=")[::2] for atom in atoms]
    return {
        name.rstrip("*") if model.indicator_of.get(name.rstrip("*")) in false else name: value
        for name, value in pairs
    }


def odds_ratios(judge, cells, pair):
    first, second = (judge.axis[node] for node in pair)
    corner = cells.take([0], first).take([0], second)
    return divided(cells * corner, cells.take([0], first) * cells.take([0], second))


def columns(model, source):
    shown = [name + "*" * (name in source.blank) for name in source.of + source.given]
    return shown + [model.indicator_of[name] for name in source.blank]


def is_shown(model, source, term):
    head, given, do = (
        {atom.partition("=")[0] for atom in term.get(side, ())} for side in ("p", "given", "do")
    )
    return (
        term.get("source", "") == source.name
        and head | given <= {*columns(model, source), *source.selected}
        and set(source.given) <= given
        and {f"{node}=true" for node in source.selected} <= set(term["given"])
        and do == set(source.do)
    )


def judge_counterexample(model, query, counterexample):
    """Completed with uniform nodes, the worlds must agree on every source and not on the query."""
    laws, answers = [], []
    for world, own in zip(counterexample.worlds, counterexample.own, strict=True):
        sizes = dict.fromkeys(model.latents + model.confounders, 1)
        sizes |= {name: 3 for name in model.variables if name in model.exclusions.of}
        sizes |= {node: len(table.rows[0]) for node, table in world.items()}
        judge = Judge(model, level_names(model, sizes, counterexample.levels))
        tables = {
            node: judge.valid_table(node, *world[node])
            if node in world
            else judge.keeping_to_contexts(node, judge.spread([node], np.ones(judge.sizes[node])))
            for node in model.graph
        }
        laws.append([])
        for source in known_laws(model):
            changed = own.get(source.name, {})
            assert changed.keys() <= set(own_nodes(model, source))
            there = tables | {n: judge.valid_table(n, *table) for n, table in changed.items()}
            given = [*source.given, *source.selected]
            above, below = (
                judge.margin(there, names, source.do)
                for names in (columns(model, source) + given, given)
            )
            laws[-1].append(judge.at(divided(above, below), dict.fromkeys(source.selected, "true")))
        answers.append(answer_in(judge, tables, query))
    assert all(np.allclose(*pair, rtol=0, atol=1e-13) for pair in zip(*laws, strict=True))
    assert not np.allclose(*answers, rtol=0, atol=1e-13)


def answer_in(judge, tables, query):
    above, below = (
        judge.margin(tables, n, query.do) for n in (query.of + query.given, query.given)
    )
    answer = odds_ratios(judge, above, query.of) if query.odds_ratio else divided(above, below)
    if query.mean:
        names = judge.levels[query.of[0]]
        numbers = names if all(map(str.isdigit, names)) else range(len(names))
        answer = judge.total(answer * judge.spread(query.of, list(map(int, numbers))), query.of)
    return judge.at(answer, query.values)
