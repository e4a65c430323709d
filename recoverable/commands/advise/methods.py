"""Whether each usual method is valid for a query: a proof, evidence against it, or neither."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from operator import or_

from recoverable.answer.answer import Answer, Verdict
from recoverable.commands.advise.analysis import FullDataAnalysis, UsualMethod
from recoverable.commands.advise.criteria import Proof, population_table, unselected
from recoverable.commands.advise.results import Assessment, Bias, Validity
from recoverable.commands.advise.subsets import minimal
from recoverable.commands.facts.mechanisms import is_mar
from recoverable.commands.facts.words import independence, some_names
from recoverable.graph.paths import minimal_separator, open_path, path_text
from recoverable.graph.separation import connected
from recoverable.kernel.bits import Nodes, gather, members
from recoverable.kernel.dag import Target, compile_model
from recoverable.kernel.observable import gates
from recoverable.language.writer import rule_text
from recoverable.model.any_order import in_any_order, ordered_groups
from recoverable.model.contexts import Context
from recoverable.model.mgraph import Model
from recoverable.model.names import quote
from recoverable.support.deadline import Deadline, OutOfTimeError

_DROPPING = (UsualMethod.COMPLETE, UsualMethod.AVAILABLE)
_MOST_FACTS, _MOST_NAMES = 2, 30
_NO_METHOD = "No method can be valid: the counterexample's two models give the same data."
_BECAUSE = {
    UsualMethod.COMPLETE: "Dropping the other rows does no harm",
    UsualMethod.AVAILABLE: "Dropping the other rows does no harm",
    UsualMethod.IMPUTATION: "The cause of the blanks can be ignored",
    UsualMethod.WEIGHTING: "The weighted rows give the right answer",
}


def assess(
    method: UsualMethod, answer: Answer, analysis: FullDataAnalysis | None, deadline: Deadline
) -> Assessment:
    """Return whether the method is valid for the answer's query, with the reason."""
    try:
        return _assess(method, answer, analysis, deadline)
    except OutOfTimeError:
        return Assessment(method, Validity.NOT_KNOWN, "Time ran out.")


def _assess(
    method: UsualMethod, answer: Answer, analysis: FullDataAnalysis | None, deadline: Deadline
) -> Assessment:
    hopeless = answer.verdict == Verdict.NOT_RECOVERABLE
    if analysis is None:
        if hopeless:
            return Assessment(method, Validity.NOT_VALID, _NO_METHOD)
        reason = "Even without blanks, no formula was found that uses only the variables."
        return Assessment(method, Validity.NOT_KNOWN, reason)
    dag = analysis.dag
    for term in analysis.terms:
        if lost := analysis.rows(method, term) & (term.of | term.given) & ~term.false:
            reason = f"It keeps only the rows with {some_names(dag, lost)} false."
            return Assessment(method, Validity.NOT_VALID, f"{reason} The query is about others.")
    if hopeless and dag.exclusions:  # separations say nothing of strata that nobody is in
        return Assessment(method, Validity.NOT_VALID, _NO_METHOD)
    if method is UsualMethod.IMPUTATION and analysis.ignorable(analysis.variables) is not None:
        return _doubt(method, analysis) or _ignorable(analysis)
    if _proofs(method, analysis, analysis.variables) is not None:
        return _doubt(method, analysis) or _valid(method, analysis, deadline)
    if method in _DROPPING and _paths_settle(analysis):
        return _by_open_path(method, analysis)
    if hopeless:
        return Assessment(method, Validity.NOT_VALID, _NO_METHOD)
    if method in _DROPPING and analysis.biases_cancel(method):
        reason = "Single probabilities may be biased, but the graph makes the biases cancel."
        if not (analysis.terms[1:] or analysis.query.odds_ratio):
            reason = "The graph has an open path, but the model's contexts keep it from doing harm."
        return _doubt(method, analysis) or Assessment(method, Validity.VALID, reason)
    return _by_example(method, analysis, deadline)


def _doubt(method: UsualMethod, analysis: FullDataAnalysis) -> Assessment | None:
    """Return why a proof from the graph's separations is not enough, if it is not."""
    model, columns = analysis.model, analysis.variables
    blanking = [rule for rule in model.forced if rule.then in _blanks(model)]
    if blanking and not (method in _DROPPING and analysis.biases_cancel(method)):
        reason = f"`{rule_text(blanking[0])}` leaves a group in which nobody is seen."
        return Assessment(method, Validity.NOT_KNOWN, reason)
    is_ignorable = method is UsualMethod.IMPUTATION and analysis.ignorable(columns) is not None
    if is_ignorable or (wider := in_any_order(model)) is model:
        return None
    if _proofs(method, replace(analysis, model=wider), columns) is not None:
        return None
    reason = (
        "It is valid if each blank depends only on the names before it, "
        "which is more than `at random` says."
    )
    return Assessment(method, Validity.NOT_KNOWN, reason)


def _blanks(model: Model) -> set[Context]:
    return {Context(indicator, "true") for indicator in model.indicators}


def _ignorable(analysis: FullDataAnalysis) -> Assessment:
    """Return imputation's assessment where the blanks depend on what was recorded."""
    method, columns = UsualMethod.IMPUTATION, analysis.variables
    reason = f"{_BECAUSE[method]}, as each depends only on what was recorded (MAR)."
    reason = " ".join([reason, *_instructions(method, analysis, columns)])
    include = analysis.dag.named(_to_include(method, analysis, columns))
    return Assessment(method, Validity.VALID, reason, include)


def _proofs(method: UsualMethod, analysis: FullDataAnalysis, columns: Nodes) -> Proof | None:
    # One fact about all the variables together reads best, and is the quickest to find.
    is_split = len(analysis.terms) > 1 and method is not UsualMethod.AVAILABLE
    if is_split and (proof := _termwise(method, analysis, [Target(analysis.named)], columns)):
        return proof
    return _termwise(method, analysis, analysis.terms, columns)


def _termwise(
    method: UsualMethod, analysis: FullDataAnalysis, terms: list[Target], columns: Nodes
) -> Proof | None:
    found = []
    for term in terms:
        proof = analysis.proof(method, term, analysis.dag, columns)
        if proof is None:
            return None
        found += [fact for fact in proof if fact.left and fact.right]
    return list(dict.fromkeys(found))


def _valid(method: UsualMethod, analysis: FullDataAnalysis, deadline: Deadline) -> Assessment:
    analysis = replace(analysis, model=in_any_order(analysis.model))
    dag, columns = analysis.dag, analysis.variables
    if method not in _DROPPING:
        columns = _fewest(method, analysis, columns, deadline)
    proof = _proofs(method, analysis, columns)
    sentences = (
        [f"{_BECAUSE[method]}, as {_grounds(analysis.model, method, proof)}."] if proof else []
    )
    if analysis.query.odds_ratio and analysis.rows(UsualMethod.COMPLETE, analysis.terms[0]):
        both = " and ".join(map(quote, analysis.query.of))
        sentences.append(f"No reason for losing rows ties {both} together, so any bias cancels.")
    if sentences:
        sentences += _instructions(method, analysis, columns)
    include = None if method in _DROPPING else dag.named(_to_include(method, analysis, columns))
    reason = " ".join(sentences) or "It loses nothing that it needs."
    return Assessment(method, Validity.VALID, reason, include)


def _grounds(model: Model, method: UsualMethod, proof: Proof) -> str:
    dag = compile_model(model)
    is_dropout = not dag.indicators & ~dag.coupled and not dag.selection
    if method not in _DROPPING and len(proof) > 1 and is_dropout and is_mar(model):
        return "dropping out depends only on what has been seen by then (MAR)"
    facts = []
    for left, right, given in proof[:_MOST_FACTS]:
        # Only where the indicators that force these are false is there anything to say.
        earlier = dag.implying(right & dag.indicators) & given
        held = [f"{quote(m)}=false" for m in dag.named(earlier & ~gather(dag.forced_by, earlier))]
        held += [f"{quote(name)}=true" for name in dag.named(given & dag.selection)]
        facts.append(independence(dag, left, right, given & ~earlier & ~dag.selection, held=held))
    return "; ".join(facts) + "; and so on" * (len(proof) > _MOST_FACTS)


def _instructions(method: UsualMethod, analysis: FullDataAnalysis, columns: Nodes) -> Iterator[str]:
    """Yield how to run a valid method, and what its working model must get right."""
    dag = analysis.dag

    def names(nodes: Nodes) -> str:
        return some_names(dag, nodes, _MOST_NAMES)

    include, partly = _to_include(method, analysis, columns), columns & dag.partly
    if method is UsualMethod.IMPUTATION and partly:
        yield from [f"Include {names(include)} in the imputation model."] * bool(include)
        each = "each of " * (partly.bit_count() > 1)
        if columns.bit_count() > 1:
            yield f"The model must get right how {each}{names(partly)} depends on the others:"
            yield "leaving out a curve or an interaction brings bias that no graph rules out."
        else:
            yield f"The model must get right the distribution of {names(partly)}."
        if each and not dag.indicators_for(partly) & ~dag.coupled:
            yield "A mixed model (MMRM) with these as outcomes is valid on the same terms."
        elif each and analysis.ignorable(columns) is not None:
            yield "If they are repeated measures, a mixed model is valid on the same terms."
    elif method is UsualMethod.WEIGHTING and include:
        if table := population_table(dag) & columns * bool(dag.selection):
            yield f"Post-stratify to the population table of {names(table)}."
        if dag.indicators_for(analysis.named):
            visits = ", and fit it a visit at a time" * bool(partly)
            yield f"Include {names(include)} in the model for the weights{visits}."
            yield "That model must get right the chance of being seen."
    elif method is UsualMethod.WEIGHTING:
        yield "Equal weights would do."
    elif method is UsualMethod.AVAILABLE and len(analysis.terms) > 1:
        yield "Take each probability from all the rows that show its variables."


def _given_anyway(method: UsualMethod, analysis: FullDataAnalysis) -> Nodes:
    """Return the variables that the method always uses.

    Imputation works on all the analysis's variables, but weights need depend on none.
    """
    return analysis.named & analysis.variables if method is UsualMethod.IMPUTATION else 0


def _to_include(method: UsualMethod, analysis: FullDataAnalysis, columns: Nodes) -> Nodes:
    return columns & ~(_given_anyway(method, analysis) & analysis.dag.partly)


def _fewest(
    method: UsualMethod, analysis: FullDataAnalysis, columns: Nodes, deadline: Deadline
) -> Nodes:
    """Return those of `columns`, with which the method is valid, that it cannot spare."""
    dag, own = analysis.dag, _given_anyway(method, analysis)

    def enough(extra: list[int]) -> bool:
        deadline.check()
        return _proofs(method, analysis, own | sum(1 << node for node in extra)) is not None

    # Fully observed variables are preferred, and most of all those next to the indicators.
    fully = columns & ~dag.partly
    near = connected(dag, gates(dag, analysis.named), fully) & fully
    kept = members(near & ~own) + members(fully & ~near & ~own) + members(columns & ~fully & ~own)
    # More columns may do harm, so the halving search is only a guess until it is confirmed.
    if enough(guess := minimal(kept, enough)):
        kept = guess
    for node in reversed(kept):
        if enough(fewer := [other for other in kept if other != node]):
            kept = fewer
    return own | sum(1 << node for node in kept)


def _paths_settle(analysis: FullDataAnalysis) -> bool:
    """Say whether an open path is proof of bias.

    For one term it is, unless `=>` can force a node on it.
    """
    term, *others = analysis.terms
    if analysis.model.ties or analysis.dag.exclusions:  # a context may close the path
        return False
    return not (others or term.odds or (term.of | term.given) & analysis.dag.coupled & ~term.false)


def _by_open_path(method: UsualMethod, analysis: FullDataAnalysis) -> Assessment:
    dag, (term,) = analysis.dag, analysis.terms
    path = open_path(dag, term.of, analysis.rows(method, term) & ~term.given, term.given)
    assert path is not None
    text = path_text(dag, path)
    given = f" given {some_names(dag, term.given)}" if term.given else ""
    reason = f"The path {text} is open{given}."
    if exposures := _right_odds_ratios(method, analysis):
        each = "each of " * (exposures.bit_count() > 1)
        pair = f"{some_names(dag, term.of)} and {each}{some_names(dag, exposures)}"
        reason += f" These rows still give the right odds ratios between {pair}."
    if covariates := _covariates(method, analysis):
        reason += f" A regression on these rows is valid given also {some_names(dag, covariates)}."
    return Assessment(method, Validity.NOT_VALID, reason, path=text)


def _covariates(method: UsualMethod, analysis: FullDataAnalysis) -> Nodes | None:
    """Return further conditions under which the rows are as good as any.

    None is caused by the others.
    """
    dag, (term,) = analysis.dag, analysis.terms
    if not term.given or analysis.named & dag.indicators:
        return None
    allowed = analysis.variables & ~dag.partly & ~dag.descendants(analysis.named)
    found = minimal_separator(dag, term.of, analysis.rows(method, term), allowed, term.given)
    return found and found & ~term.given


def _right_odds_ratios(method: UsualMethod, analysis: FullDataAnalysis) -> Nodes:
    """Return the conditions whose coefficients a logistic regression on these rows still gets
    right.
    """
    dag, query, (term,) = analysis.dag, analysis.query, analysis.terms
    if query.do or query.mean or len(query.of) > 1 or analysis.named & dag.indicators:
        return 0
    pairs = [term.of | 1 << node for node in members(term.given)]
    rows = analysis.rows(method, term)
    return sum(
        pair & term.given
        for pair in pairs
        if unselected(dag, Target(pair, term.given & ~pair, odds=pair), rows) is not None
    )


def _by_example(method: UsualMethod, analysis: FullDataAnalysis, deadline: Deadline) -> Assessment:
    from recoverable.commands.advise.bias import find_bias  # numpy is slow to import

    bias = find_bias(method, analysis, deadline)
    if bias is None:
        validity, reason = Validity.NOT_KNOWN, "Neither a proof nor a biased model was found."
    else:
        validity, reason = Validity.NOT_VALID, _in_words(bias, analysis.query.mean)
    columns = None if method in _DROPPING else _restriction(method, analysis, deadline)
    if columns is None:
        return Assessment(method, validity, reason, bias=bias)
    include = analysis.dag.named(_to_include(method, analysis, columns))
    held = some_names(analysis.dag, columns, _MOST_NAMES)
    if method is UsualMethod.IMPUTATION:
        reason += f" It is valid if the imputation model holds only {held}."
    elif include:
        reason += f" It is valid if the weights depend only on {held}."
    else:
        reason += " It is valid with equal weights."
    return Assessment(method, validity, reason, include, bias=bias)


def _restriction(
    method: UsualMethod, analysis: FullDataAnalysis, deadline: Deadline
) -> Nodes | None:
    """Return some of the variables with which, and no others, the method is valid after all."""
    dag, own, named = analysis.dag, _given_anyway(method, analysis), analysis.named
    causes = dag.ancestors(named | gates(dag, named))
    if any(rule.then in _blanks(analysis.model) for rule in analysis.model.forced):
        return None
    if groups := [dag.nodes(names) for names in ordered_groups(analysis.model)]:
        columns = own | reduce(or_, groups) | analysis.variables & ~dag.partly
        is_valid = method is UsualMethod.IMPUTATION and analysis.ignorable(columns) is not None
        return columns if is_valid else None
    for extra in (0, named, causes & ~dag.partly, causes):
        columns = own | extra & analysis.variables
        if _proofs(method, analysis, columns) is not None:
            return _fewest(method, analysis, columns, deadline)
    return None


def _in_words(bias: Bias, is_mean: bool) -> str:
    digits = next(d for d in range(2, 12) if bias.size >= 2 * 10.0**-d)
    coding, edges = " and values 0 and 1" * is_mean, "; ".join(bias.edges)
    return (
        f"It can be biased by {edges}. In a toy model with no other edge{coding}, "
        f"it gives {bias.estimate:.{digits}f} where {bias.quantity} is {bias.truth:.{digits}f}."
    ) + " Other models of the graph may have a larger bias." * bias.is_slight
