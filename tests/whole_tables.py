"""Judge answers about sources by listing every cell of a small model. It shares no product code."""

from itertools import product

import numpy as np

TRUTH = ("false", "true")


class Judge:
    """Every array has an axis for each node, perhaps of length 1."""

    def __init__(self, model, sizes):
        self.model, self.sizes = model, sizes
        self.axis = {node: place for place, node in enumerate(sizes)}

    def spread(self, family, cells):
        cells = np.reshape(cells, [self.sizes[node] for node in family])
        cells = cells.transpose(np.argsort([self.axis[node] for node in family]))
        return cells.reshape([size if n in family else 1 for n, size in self.sizes.items()])

    def level(self, node, value):
        return (self.model.levels.get(node) or TRUTH).index(value)

    def only(self, node, value):
        return self.spread([node], np.eye(self.sizes[node])[self.level(node, value)])

    def total(self, cells, nodes):
        for node in nodes:
            cells = cells * self.spread([node], np.ones(self.sizes[node]))
            cells = cells.sum(self.axis[node], keepdims=True)
        return cells

    def margin(self, tables, kept, do=(), held=None):
        """Return the law of `kept` and of the values `held`, under `do`."""
        held, cells = held or {}, self.spread([], 1.0)
        for node, table in tables.items():
            cells = cells if node in do else cells * table
        for node, value in held.items():
            cells = cells * self.only(node, value)
        return self.total(cells, [n for n in self.sizes if n in held or n not in (*kept, *do)])

    def random_table(self, node, rng):
        family = [*self.model.graph.pred[node], node]
        cells = self.spread(family, rng.uniform(0.05, 1, [self.sizes[n] for n in family]) ** 2)
        ties = [tie for tie in self.model.ties if tie.head == node]
        for tie in ties * len(ties):
            same = cells.take([0], self.axis[tie.tail])
            cells = np.where(self.only(*tie.unless), same, cells)
        for when, then in self.model.rules:
            if then.node == node:
                cells = np.where(self.only(*when), self.only(*then), cells)
        return cells / cells.sum(self.axis[node], keepdims=True)


def own_nodes(model, source):
    return [*source.differs, *model.indicators, *model.selections]


def judge_formula(model, query, formula, rng):
    sizes = {node: len(model.levels.get(node, TRUTH)) for node in model.graph}
    sizes[rng.choice([n for n in model.variables if n not in model.levels] or ["?"])] = 3
    sizes.pop("?", None)
    judge = Judge(model, sizes)
    target = {node: judge.random_table(node, rng) for node in sizes}
    tables = {"": target} | {
        source.name: target | {n: judge.random_table(n, rng) for n in own_nodes(model, source)}
        for source in model.sources
    }

    def divided(above, below):  # what has no value gets an arbitrary one
        return np.where(below > 0, above / np.where(below > 0, below, 1), 7.0)

    def law(atoms, do, source):
        pairs = [atom.partition("=") for atom in atoms]
        held = {name.rstrip("*"): value for name, _, value in pairs if value}
        return judge.margin(tables[source], [n.rstrip("*") for n, _, _ in pairs], do, held)

    def at(cells, values):
        for node, value in values.items():
            cells = judge.total(cells * judge.only(node, value), [node])
        return cells

    def value(part):
        if "p" in part:
            assert is_shown(model, part), part
            place = part.get("do", ()), part.get("source", "")
            return divided(law(part["p"] + part["given"], *place), law(part["given"], *place))
        if "sum" in part:
            return judge.total(value(part["sum"]), part["over"])
        if "ratio" in part:
            return divided(*map(value, part["ratio"]))
        if "ref" in part:
            return at(value(formula["definitions"][part["ref"]]), part.get("at", {}))
        if "solve" in part:
            raise NotImplementedError
        if "is" in part:
            return judge.only(*part["is"].split("="))
        if "number" in part:
            return judge.spread([], float(part["number"]))
        parts = np.broadcast_arrays(judge.spread([], 1.0), *map(value, next(iter(part.values()))))
        return np.prod(parts, 0) if "product" in part else np.sum(parts[1:], 0)

    claimed = value(formula["body"])
    above, below = (
        judge.margin(target, n, query.do) for n in (query.of + query.given, query.given)
    )
    if query.odds_ratio:
        above, claimed = (odds_ratios(judge, cells, query.of) for cells in (above, claimed))
        below = 1.0
    assert np.allclose(at(claimed * below, query.values), at(above, query.values))


def odds_ratios(judge, cells, pair):
    first, second = (judge.axis[node] for node in pair)
    corner = cells.take([0], first).take([0], second)
    return cells * corner / cells.take([0], first) / cells.take([0], second)


def is_shown(model, term):
    head, given = ([atom.partition("=")[0] for atom in term[side]] for side in ("p", "given"))
    if "source" not in term:
        return "do" not in term and any({*head, *given} <= set(t) for t in model.population)
    (source,) = [source for source in model.sources if source.name == term["source"]]
    columns = [name + "*" * (name in source.blank) for name in source.of + source.given]
    columns += [*[model.indicator_of[name] for name in source.blank], *source.selected]
    conditions = [*source.given, *[f"{node}=true" for node in source.selected]]
    return (
        {*head, *given} <= set(columns)
        and set(conditions) <= set(term["given"])
        and set(term["do"]) == set(source.do)
    )


def judge_counterexample(model, counterexample):
    """Both worlds must give each source the same law. The kernel's tests cover the rest."""
    laws = []
    for world, own in zip(counterexample.worlds, counterexample.own, strict=True):
        sizes = {node: len(table.rows[0]) for node, table in world.items()}
        judge, found = Judge(model, sizes), []
        for source in model.sources:
            assert own.get(source.name, {}).keys() <= set(own_nodes(model, source))
            tables = {
                node: judge.spread([*parents, node], np.array(rows, float))
                for node, (parents, rows) in {**world, **own.get(source.name, {})}.items()
            }
            found += source_law(judge, tables, source)
        laws.append(found)
    assert np.allclose(*laws, rtol=0, atol=1e-12)


def source_law(judge, tables, source):
    """Return the chance of every row that the source can show, given its conditions."""
    indicator_of, sizes = judge.model.indicator_of, judge.sizes
    do, given = ([n for n in nodes if n in sizes] for nodes in (source.do, source.given))
    selected = {node: "true" for node in source.selected if node in sizes}
    indicators = sorted({indicator_of[name] for name in source.blank} & sizes.keys())
    cells = []
    for pattern in product(TRUTH, repeat=len(indicators)):
        held = dict(zip(indicators, pattern, strict=True))
        blank = [name for name in source.blank if held.get(indicator_of[name]) == "true"]
        seen = [name for name in source.of if name in sizes and name not in blank]
        law = judge.margin(tables, seen + given, do, selected | held)
        law = law / judge.margin(tables, given, do, selected)
        shown = sorted(seen + given + do)
        law = law * judge.spread(shown, np.ones([sizes[node] for node in shown]))
        cells += (
            np.moveaxis(law, [judge.axis[n] for n in shown], range(len(shown))).ravel().tolist()
        )
    return cells
