"""What the graph assumes, in words."""

from collections.abc import Iterator, Sequence

from recoverable.commands.facts.facts import facts
from recoverable.commands.facts.timelines import unjoined
from recoverable.language.writer import masked_groups
from recoverable.model.contexts import Context
from recoverable.model.mgraph import Kind, Model
from recoverable.model.names import quote
from recoverable.show import blocks as b
from recoverable.support.wording import abridged, in_prose

_MOST_VARIABLES = 500
_FEW_VARIABLES = 12
_FEW_SHARING = 3
_MOST_NAMES = 40
_MOST_CLAUSES = 5  # of one kind in a paragraph; a longer list is left to the figure
_MECHANISMS = {
    "MCAR": "missing completely at random (MCAR)",
    "MAR": "missing at random (MAR)",
    "MNAR": "missing not at random (MNAR)",
}


def assumptions(model: Model) -> Iterator[b.Block]:
    """Yield each variable's causes, the model's other statements, and why values are missing."""
    yield b.Prose(
        "An arrow allows a direct effect and promises none. The assumptions are the arrows "
        "that are absent: nothing else is a direct cause, and no other hidden cause is shared."
    )
    rows = [_variable(model, name) for name in (*model.variables, *model.latents)]
    yield b.Table(["Variable", "Recorded", "May depend directly on"], rows, most=_FEW_VARIABLES)
    yield b.Items(_statements(model), most=_FEW_VARIABLES)
    patterns = " that is not ruled out above" if model.rules else ""
    yield b.Prose(
        f"Every combination of values, and every pattern of blanks{patterns}, is taken to be "
        "possible (positivity). No shape of any effect is assumed."
    )
    if model.sources:
        yield b.Section("The sources", _sources(model))
    elif model.indicators:
        yield b.Section("Why values are missing", _missingness(model))
    else:
        yield b.Prose("No variable has a blank.")


def assumptions_for_a_paper(model: Model) -> Iterator[str]:
    """Yield the main assumptions as a few sentences in the past tense."""
    yield (
        "We assumed no direct causes and no unmeasured common causes other than those in the "
        "graph, and positivity."
    )
    by_causes: dict[str, list[str]] = {}
    for indicator, names in masked_groups(model).items():
        causes = _list_of_causes(model, indicator, None if names[1:] else names[0])
        # That someone had left already is no further cause of a blank.
        left = [_subject(model, first) for first, then in model.implications if then == indicator]
        listed = in_prose([cause for cause in causes if cause not in left]) or "chance alone"
        if names[0] in model.censored:
            yield f"Censoring of {quote(names[0])} could depend on {listed}."
        else:
            by_causes.setdefault(listed, []).extend(names)
    if len(by_causes) <= _MOST_CLAUSES:
        for listed, names in by_causes.items():
            subject = f"{in_prose(map(quote, names))} {'were' if names[1:] else 'was'}"
            yield f"Whether {subject} missing could depend on {listed}."
    if model.implications:
        yield "Some patterns of missing values were ruled out by design, as under dropout."
    for name, fact in facts(model).sources.items():
        others = f" It could differ from the target population in {fact.differences}."
        yield (
            f"The source {quote(name)} ({fact.design}) measured {fact.measures}."
            + others * bool(fact.source.differs)
        )
    if model.sources:
        yield (
            "Each other variable had the same distribution, given its causes, in the sources and "
            "in the target population."
        )
    if by_causes and not (model.censored or model.sources):
        yield f"The data were thus taken to be {_MECHANISMS[facts(model).mechanism.label]}."
    for node in model.selections:
        selecting = in_prose(_list_of_causes(model, node)) or "chance alone"
        sample = f"by {quote(node)}" if model.sources else "into the sample"
        yield f"Selection {sample} could depend on {selecting}."
    for table in model.population:
        yield f"The population distribution of {in_prose(map(quote, table))} was taken as known."


def _statements(model: Model) -> Iterator[str]:
    """Yield what the model says beyond its arrows."""
    if apart := [f"{quote(x)} and {quote(y)}" for x, y in unjoined(model)]:
        yield (
            "A timeline does not join the names of one step, so in each of these pairs neither "
            f"causes the other, and no hidden cause is shared: {'; '.join(apart[:_MOST_NAMES])}"
            + (", and more." if apart[_MOST_NAMES:] else ".")
        )
    for number, cause in enumerate(_widely_shared(model), 1):
        yield f"Hidden cause {number} may tie together {_some(list(model.graph.succ[cause]))}."
    hidden_by = masked_groups(model)
    for first, second in model.implications:
        yield f"Wherever {_blanks(hidden_by[first])}, {_blanks(hidden_by[second])} too."
    for variable, value, question, answer in model.skips:
        yield f"{variable} was not asked where {question} is {answer}, and is {value} there."
    for when, then in model.forced:
        yield f"Wherever {_holds(model, when)}, {_holds(model, then)}."
    for tie in model.written_ties:
        effect = _subject(model, tie.head)
        if model.is_through_proxy(tie):
            yield f"{quote(tie.tail)} bears on {effect} only as it was recorded."
        else:
            cause = _subject(model, tie.tail)
            yield f"Where {_holds(model, tie.unless)}, {cause} has no direct effect on {effect}."
    for statement in model.at_random:
        yield f"Whether {_blanks(statement.names)} depends only on what was recorded."
    for node in model.selections:
        causes = _causes(model, node) or "chance alone"
        yield f"Being in the data at all ({node}) may depend on {causes}."
    for table in model.population:
        yield f"The distribution of {_some(table)} is known for everyone."


def _holds(model: Model, context: Context) -> str:
    name, value = context
    if name not in model.indicators:
        return f"{quote(name)} is {quote(value)}"
    blanks = _blanks(masked_groups(model)[name])
    return blanks if value == "true" else blanks.removesuffix("missing") + "recorded"


def _subject(model: Model, node: str) -> str:
    is_indicator = node in model.indicators
    return f"whether {_blanks(masked_groups(model)[node])}" if is_indicator else quote(node)


def _widely_shared(model: Model) -> list[str]:
    """Those hidden causes whose effects are too many to list in the row of each."""
    return [cause for cause in model.confounders if len(model.graph.succ[cause]) > _FEW_SHARING]


def _blanks(names: Sequence[str]) -> str:
    return f"{_some(names)} {'are' if names[1:] else 'is'} missing"


def _variable(model: Model, name: str) -> list[b.Text]:
    recorded = {Kind.OBSERVED: "always", Kind.PARTLY_OBSERVED: "sometimes", Kind.LATENT: "never"}
    label = _with_aside(name, "", model.levels.get(name, ()))
    causes = _causes(model, name) or "nothing else in the graph"
    if model.sources:
        places = [
            s.name + " (with blanks)" * (name in s.blank)
            for s in model.sources
            if name in s.columns
        ]
        return [label, ", ".join(places) or "never", causes]
    return [label, "censored" if name in model.censored else recorded[model.kind(name)], causes]


def _sources(model: Model) -> Iterator[b.Block]:
    yield b.Prose(
        "Each source is of people of its own. Given its causes, a variable has the same "
        "distribution in a source as in the target population, unless it is assigned or said to "
        "differ there. The chances of a blank and of selection may differ in every source."
    )
    rows: list[list[b.Text]] = []
    for name, fact in facts(model).sources.items():
        blanks = _MECHANISMS[fact.mechanism.label] if fact.mechanism else "none"
        rows.append([name, fact.design, fact.measures, fact.differences, blanks])
    yield b.Table(["Source", "Design", "Measures", "Differs in", "Blanks"], rows)
    for indicator, names in masked_groups(model).items():
        causes = _causes(model, indicator, None if names[1:] else names[0]) or "chance alone"
        yield b.Prose(f"Whether {_blanks(names)} may depend on {causes}.")


def _missingness(model: Model) -> Iterator[b.Block]:
    found = facts(model)
    label = b.Span(_MECHANISMS[found.mechanism.label], b.Tone.STRONG)
    caveat = "That label does not say whether rows may be dropped; the advice on each query does."
    lead = "By the graph, the data as a whole are "
    if len(model.indicator_of) > len(model.censored):
        yield b.Prose((lead, label, f": {found.mechanism.reason}. {caveat}"))
    if len(model.indicator_of) > _MOST_VARIABLES:
        return
    hidden_by = masked_groups(model)
    rows: list[list[b.Text]] = []
    for name, mechanism in found.variables.items():
        indicator = model.indicator_of[name]
        others = [other for other in hidden_by[indicator] if other != name]
        why = b.Span(mechanism.label, b.Tone.STRONG), b.Span(f": {mechanism.reason}", b.Tone.MUTED)
        if fact := found.censoring.get(name):
            why = (
                b.Span(f"{fact.label} censoring", b.Tone.STRONG),
                b.Span(f": {fact.reason}", b.Tone.MUTED),
            )
        causes = _causes(model, indicator, name) or "chance alone"
        rows.append([_with_aside(name, "always with ", others), causes, why])
    yield b.Table(["Variable", "Missingness may depend on", "Mechanism"], rows, most=_FEW_VARIABLES)


def _with_aside(name: str, lead: str, names: Sequence[str]) -> b.Text:
    return (name, b.Span(f" ({lead}{_some(names)})", b.Tone.MUTED)) if names else name


def _causes(model: Model, node: str, own: str | None = None) -> str:
    return abridged(_list_of_causes(model, node, own), _MOST_NAMES)


def _list_of_causes(model: Model, node: str, own: str | None = None) -> list[str]:
    at_random = [s for s in model.at_random if node in map(model.indicator_of.get, s.names)]
    ties = [tie for tie in model.ties_into.get(node, ()) if model.is_through_proxy(tie)]
    said = {edge for statement in at_random for edge in statement.edges}
    said |= {(tie.unless.node, node) for tie in ties}
    causes = ["anything that was recorded"] * bool(at_random)
    for parent in [p for p in model.graph.pred[node] if (p, node) not in said]:
        is_hidden = model.kind(parent) is Kind.CONFOUNDER
        if is_hidden and len(model.graph.succ[parent]) > _FEW_SHARING:
            causes.append(f"hidden cause {_widely_shared(model).index(parent) + 1}")
        elif is_hidden:
            others = [other for other in model.graph.succ[parent] if other != node]
            causes.append(f"a hidden cause (shared with {_some(others)})")
        elif any(tie.tail == parent for tie in ties):
            causes.append(f"{quote(parent)} as recorded")
        elif model.kind(parent) is Kind.INDICATOR:
            hidden = [name for name, its in model.indicator_of.items() if its == parent]
            causes.append(f"whether {_blanks(hidden)}")
        else:
            causes.append("its own value" if parent == own else quote(parent))
    return causes


def _some(names: Sequence[str]) -> str:
    return abridged(map(quote, names), _MOST_NAMES)
