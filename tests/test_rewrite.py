"""Each step of a derivation is an equation in random models, and its facts hold in the graph."""

import pickle
from functools import cache
from itertools import combinations, islice
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import recoverable
from benchmarks import generators
from recoverable import decide
from recoverable.formula import nodes, walk
from recoverable.kernel.dag import Target, compile_model
from recoverable.kernel.errors import Refused
from recoverable.recover import facts
from recoverable.recover.rewrite import calculus, districts
from recoverable.recover.rewrite.terms import Terms
from recoverable.show.latex import to_latex
from recoverable.show.terminal import to_text
from recoverable.support.deadline import Deadline

CASES = Path(__file__).parent.parent / "cases"
IDENTITIES = {
    "total probability",
    "chain rule",
    "conditioning",
    "Bayes' rule",
    "take a complement",
    "go by cases",
    "cancel",
    "sum out",
    "merge sums",
    "take factors out of a sum",
}
RARE_RULES = [
    ("A -> B, M_C; C -> M_B; M_A -> M_B; C <-> M_A; A <-> M_A", "P(B | C)"),
    ("timeline X -> Y1 -> Y2; dropout Y1, Y2 given X", "P(Y2 | M_Y2)"),
]


class BruteForce:
    """A random model as one full table, with an axis for each node. Each source has its own."""

    def __init__(self, model, seed):
        rng = np.random.default_rng(seed)
        self.axis = {node: i for i, node in enumerate(model.graph)}
        self.has_rules = bool(model.forced or model.skips)
        self.named = {name: list(levels) for name, levels in model.levels.items()}
        self.tables = {"": {node: self.table(model, node, rng) for node in model.graph}}
        for source in model.sources:
            own = source.differs + model.indicators + model.selections
            self.tables[source.name] = self.tables[""] | {n: self.table(model, n, rng) for n in own}
        self.value = cache(self.value)

    def table(self, model, node, rng):
        family = {node, *model.graph.predecessors(node)}
        cells = rng.uniform(0.1, 1, [2 if other in family else 1 for other in model.graph])
        cells /= cells.sum(self.axis[node], keepdims=True)
        for tie in [tie for tie in model.ties if tie.head == node]:
            tied = cells.take([0], self.axis[tie.tail])
            cells = np.where(self.event(*tie.unless), tied, cells)
        for rule in [rule for rule in model.rules if rule.then.node == node]:
            cells = np.where(self.event(*rule.when), self.event(*rule.then), cells)
        return cells

    def code(self, name, value):
        if not isinstance(value, str):
            return int(value)
        named = self.named.setdefault(name, ["false", "true"] * (value in ("false", "true")))
        named += [value] * (value not in named)
        return named.index(value)

    def event(self, name, value):
        shape = [2 if node == name else 1 for node in self.axis]
        return np.eye(2)[self.code(name, value)].reshape(shape)

    def total(self, cells, names):
        for name in names:
            cells = cells.sum(self.axis[name], keepdims=True) * (2 // cells.shape[self.axis[name]])
        return cells

    def at(self, cells, events):
        for event in events:
            if event.value is not None and cells.shape[self.axis[event.name]] == 2:
                cells = cells.take([self.code(event.name, event.value)], self.axis[event.name])
        return cells

    def probability(self, term):
        of, given, do = ({e.name for e in side} for side in (term.head, term.given, term.do))
        law = np.ones([1] * len(self.axis))
        for node in self.axis.keys() - do:
            law = law * self.tables[term.source][node]
        joint = self.total(law, self.axis.keys() - of - given - do)
        margin = self.total(joint, of)
        # A term whose condition cannot occur has no value, so any must serve.
        ratio = np.where(margin > 0, joint / np.maximum(margin, 1e-300), 0.37)
        return self.at(ratio, term.head + term.given + term.do)

    def asked(self, expr, query):
        """Under a rule, a step need hold only at the values that the query names."""
        named = [nodes.Event(n, value=v) for n, v in query.values.items() if self.has_rules]
        return self.at(self.value(expr), named)

    def odds_ratios(self, cells, pair):
        logs = np.log(cells + np.zeros([2] * len(self.axis)))
        for name in pair:
            logs = np.diff(logs, axis=self.axis[name])
        return logs

    def value(self, expr):
        if isinstance(expr, nodes.Solution):
            return self.value(expr.witness)
        parts = [self.value(part) for part in walk.parts_of(expr)]
        match expr:
            case nodes.Term():
                return self.probability(expr)
            case nodes.Times():
                return np.prod(np.broadcast_arrays(*parts), axis=0)
            case nodes.Plus():
                return sum(parts)
            case nodes.Ratio():
                return parts[0] / parts[1]
            case nodes.SumOver():
                return self.total(parts[0], [event.name for event in expr.over])
            case nodes.Named():
                return self.at(self.value(expr.meaning), expr.at)
            case nodes.Is():
                return self.event(expr.event.name, expr.event.value)
        return np.ones([1] * len(self.axis)) * float(expr)


def cut_graph(model, dag, no_in=0, no_out=0):
    graph = nx.DiGraph(model.graph)
    graph.remove_edges_from(
        [*graph.in_edges(dag.named(no_in | dag.held)), *graph.out_edges(dag.named(no_out))]
    )
    return graph


def causes(graph, names, shown):
    """The nodes with a directed path into `names` whose inner nodes are not `shown`."""
    found, waiting = set(), list(names)
    while waiting:
        fresh = set(graph.predecessors(waiting.pop())) - found
        found |= fresh
        waiting += fresh - shown
    return found


def is_in_the_drawing(model, fact):
    """The fact as its words state it, checked by networkx."""
    if not isinstance(fact, facts.Separated | facts.Unconfounded | facts.Fixable):
        return fact.holds()
    dag = fact.dag

    def names(group):
        return set(dag.named(group))

    if isinstance(fact, facts.Separated):
        graph, given = cut_graph(model, dag, fact.no_in, fact.no_out), fact.given | dag.held
        return nx.is_d_separator(graph, names(fact.left), names(fact.right), names(given))
    graph, is_fixing = cut_graph(model, dag, fact.cut), isinstance(fact, facts.Fixable)
    groups = (fact.district, fact.among ^ fact.district) if is_fixing else fact.groups
    shown = names(sum(groups) | fact.cut | dag.held)
    hidden = [causes(graph, names(group), shown) - shown for group in groups]
    if any(first & second for first, second in combinations(hidden, 2)):
        return False
    if not is_fixing:
        return True
    own = causes(graph, names(fact.district), shown) & shown - names(fact.district)
    others = causes(graph, names(fact.district ^ fact.fixed), shown)
    return own == names(fact.parents) and not others & names(fact.fixed)


def check_what_is_printed(answer, world):
    """Each equation is true, each name is defined by then, and a repeat cites the right steps."""
    *_, listed = answer.steps()
    equations = [item.body[0] for item in listed.items]
    defined = dict(walk.definitions(answer.formula))
    for step, equation in zip(answer.derivation, equations, strict=True):
        sides = [world.asked(side, answer.query) for side in (equation.before, equation.after)]
        if equation.of_odds_ratios:
            sides = [world.odds_ratios(side, answer.query.of) for side in sides]
        assert np.allclose(*sides) and equation.before != equation.after, step
        for use in equation.where:
            meaning = defined.setdefault(use.name, use.meaning)
            assert np.allclose(world.value(meaning), world.value(use.meaning)), step
            if isinstance(g := use.meaning, nodes.Solution):
                mean = nodes.SumOver(nodes.Times(g.kernel, g), g.over)
                assert np.allclose(world.value(mean), world.value(g.equals)), step
        for name, meaning in walk.definitions(nodes.Times(step.before, step.after)).items():
            assert defined[name] == meaning, step
        if step.rule == "repeat":
            assert equations[step.facts[0].first - 1].before == equation.before, step


def problems():
    for path in sorted(CASES.glob("*.mg")):
        model = recoverable.parse(path.read_text(encoding="utf-8"))
        # A table of two levels can hold neither a product limit nor a column as recorded.
        if not model.censored and all(tie.unless.node in model.variables for tie in model.ties):
            yield from ((model, query) for query in model.queries)
    families = [islice(generators.whole_language(7), 120), islice(generators.confounded(7), 60)]
    for name in ("trials", "implied_blanks", "selected_samples", "odds_ratios", "several_sources"):
        families.append(islice(generators.FAMILIES[name](7), 40))
    yield from ((recoverable.parse(text), query) for text, query in RARE_RULES)
    for family in (*families, islice(generators.mechanisms3(), 3, None, 19)):
        yield from ((recoverable.parse(problem.text), problem.query) for problem in family)


def test_each_step_is_an_equation_and_its_facts_hold(monkeypatch):
    monkeypatch.setattr(decide._Attempt, "rounds", lambda self: map(self.recover, range(3)))
    rules = set()
    for number, (model, query) in enumerate(problems()):
        if len(model.graph) > 11 or not (answer := recoverable.check(model, query)).derivation:
            continue
        world, steps = BruteForce(model, number), answer.derivation
        assert {event.name for event in steps[0].before.head} == set(answer.query.of)
        assert steps[-1].expression == answer.formula
        truth = world.asked(steps[0].before, answer.query)
        check_what_is_printed(answer, world)
        for step in steps:
            assert step.facts or step.rule in IDENTITIES, step
            assert all(is_in_the_drawing(model, fact) for fact in step.facts), step
            rules.add(step.rule)
        for step in steps[:: len(steps) // 3 + 1] + steps[-1:]:
            wholes = world.asked(step.expression, answer.query), truth
            if answer.query.odds_ratio:
                wholes = [world.odds_ratios(whole, answer.query.of) for whole in wholes]
            assert np.allclose(*wholes), step
    assert rules > {
        "weight by propensities",
        "fix by propensities",
        "factorise by districts",
        "isolate a district",
        "factorise by odds ratios",
        "bridge an indicator",
        "switch an indicator",
        "use implications",
        "go by cases",
        "keep the odds ratios",
        "take a complement",
        "Bayes' rule",
        "symmetry",
    }


@pytest.mark.parametrize(
    "case", ["permutation", "block_parallel", "selection_with_population", "case_control_sample"]
)
def test_textbook_cases_get_textbook_steps(case):
    model = recoverable.load(CASES / f"{case}.mg")
    for query in model.queries:
        steps = recoverable.check(model, query).derivation
        text = str([step.to_dict() for step in steps])
        assert "district" not in text and "propensities" not in text
        assert query.do or "do(" not in text
        assert len(steps) <= 12


@pytest.mark.parametrize("case", ["dropout_trial", "monotone_colluder", "monotone_colluders"])
def test_the_full_law_under_dropout_needs_no_districts(case):
    steps = recoverable.check(CASES / f"{case}.mg", "full").derivation
    text = str([step.to_dict() for step in steps])
    assert steps[0].rule == "chain rule" and "district" not in text and "do(" not in text


def test_a_transported_effect_needs_no_districts():
    answer = recoverable.check(CASES / "transported_trial.mg", "P(Recovery | do(Drug))")
    assert [step.rule for step in answer.derivation][:2] == ["total probability", "chain rule"]


def test_a_sum_over_a_recorded_column_keeps_the_indicator_that_is_not_summed():
    answer = recoverable.check(recoverable.parse("X1 -> X2 -> M_X1; X1* -> M_X2"), "full")
    sums = [step for step in answer.derivation if step.rule == "total probability"]
    assert sums and all(set(step.before.head) <= set(step.after.body.head) for step in sums)


def test_a_fact_within_an_experiment_names_what_the_experiment_sets():
    last = recoverable.check(CASES / "surrogate_experiment.mg").derivation[-1]
    assert last.fact.startswith("Heart ⟂ Cholesterol | Diet, once the edges into Diet and out of")


def test_a_rule_does_not_apply_where_its_fact_fails():
    dag = compile_model(recoverable.parse("X -> Y, M_X, M_Y; X <-> Y; M_X -> M_Y"))
    terms, (x, y, m_x, m_y) = Terms(dag), (dag.nodes([n]) for n in ("X", "Y", "M_X", "M_Y"))

    def term(*sides, **values):
        return terms.term(Target(*sides, **values))

    assert calculus.toggle_condition(terms, term(y, x), m_y, Target(y, false=m_y))
    assert not calculus.toggle_condition(terms, term(y), m_y, Target(y, false=m_y))
    assert not calculus.exchange(terms, term(y, 0, x), x, Target(y))
    assert not calculus.toggle_action(terms, term(y, 0, x), x, Target(y))
    assert not calculus.use_proxies(terms, term(y, m_y))
    assert not districts.factorise(terms, term(x | y), [x, y])
    assert not districts.weight(terms, term(y, 0, x), [(x, x, 0)])
    assert not districts.weight(terms, term(y, 0, x), [(x, x | y, 0)])
    assert not districts.odds_ratios(terms, term(x | m_x), m_x, Deadline(60))
    assert not districts.switch(terms, term(y, 0, m_x, true=m_x), m_x)
    assert not districts.bridge(terms, term(m_y, 0, m_x, true=m_x), m_x)


def test_each_step_of_an_adjustment_names_its_fact():
    model = recoverable.parse("Z -> X, Y; X -> Y; missing Y given Z")
    answer = pickle.loads(pickle.dumps(recoverable.check(model, "P(Y | do(X))")))
    assert [(step.rule, step.fact) for step in answer.derivation] == [
        ("total probability", "it holds in every distribution"),
        ("chain rule", "it holds in every distribution"),
        ("replace an action by a condition", "Y ⟂ X | Z, once the edges out of X are cut"),
        ("condition on observed", "Y ⟂ M_Y | Z, X"),
        ("use proxies", "Y* = Y where M_Y=false"),
        ("drop an action", "Z ⟂ X, once the edges into X are cut"),
    ]


def test_refused_evidence_is_reported_and_gives_no_verdict(monkeypatch):
    def refuse(*_):
        raise Refused("a test refuses it")

    monkeypatch.setattr(decide, "prove_formula", refuse)
    with pytest.warns(decide.RefusedEvidenceWarning, match="a test refuses it"):
        answer = recoverable.check(recoverable.parse("X -> Y; missing Y given X"), "P(Y)")
    assert answer.verdict == "undecided"


@pytest.mark.parametrize(
    "case", ["bridge", "monotone_colluder", "case_control_sample", "censoring_informative"]
)
def test_a_proof_keeps_to_one_notation(case):
    model = recoverable.load(CASES / f"{case}.mg")
    answers = [recoverable.check(model, query) for query in model.queries]
    in_m, in_r = (to_latex([a.section(True, convention) for a in answers]) for convention in "MR")
    assert r"\_" not in in_m + in_r
    assert "R_{" not in in_m and "M_{" not in in_r and "false" not in in_r.partition("Sampled")[0]


def test_a_counterexample_says_why_it_leaves_out_a_condition():
    answer = recoverable.check(CASES / "case_control_sample.mg", "P(Disease | Exposure, Age)")
    assert "the same answer at every value of Exposure" in to_text([answer.section()])


@pytest.mark.parametrize(
    ("model", "query", "fact"),
    [
        (
            "Lab -> Y, M_Lab; Lab* -> A -> Y",
            "P(Y | do(A))",
            "Y ⟂ A | Lab*, once the edges out of A are cut",
        ),
        (
            "Y -> M_Y unless Called=yes",
            "P(Y)",
            "Y ⟂ Called; Y ⟂ M_Y | Called=yes, where Y -> M_Y has no effect",
        ),
    ],
)
def test_a_step_under_a_context_names_its_separation(model, query, fact):
    assert fact in [s.fact for s in recoverable.check(recoverable.parse(model), query).derivation]


def test_a_step_that_holds_only_at_the_other_levels_says_so():
    steps = recoverable.check(recoverable.parse("A -> B; M_B=true => B=1"), "P(A, B)").derivation
    assert any(step.fact.endswith("this holds where B is not 1") for step in steps)
