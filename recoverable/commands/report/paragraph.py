"""A methods paragraph to paste into a paper: assumptions, estimators, software and references."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version

from recoverable.answer.answer import Verdict
from recoverable.commands.estimate.results import Estimate
from recoverable.commands.falsify.findings import Falsification
from recoverable.commands.regress.glm import Family
from recoverable.commands.regress.method import Method
from recoverable.commands.regress.results import Coefficients
from recoverable.commands.report.assumptions import assumptions_for_a_paper
from recoverable.commands.report.references import cited_in
from recoverable.data.sample import Sample
from recoverable.model.mgraph import Model
from recoverable.model.names import quote
from recoverable.show import blocks as b
from recoverable.statistics.imputation.departures import Departure
from recoverable.statistics.imputation.pooling import Imputed
from recoverable.statistics.request import Options
from recoverable.support.wording import in_prose, plural

_VERDICTS = {
    Verdict.RECOVERABLE: "identified (recoverable) from the observed data",
    Verdict.NOT_RECOVERABLE: "not identified from the observed data",
    Verdict.UNDECIDED: "not known to be identified from the observed data",
}
_REFERENCE_BASED = {"jump": "jump to reference", "copy": "copy reference"}
_WEIGHTED = (
    "We weighted the complete records by the inverse of their estimated probability of being "
    "observed, with an augmentation term (Robins, Rotnitzky and Zhao 1994)."
)
_IF_TRUE = "Under the graph, this is consistent if the regression is correctly specified."
_REGRESSION_METHODS = {
    Method.CONDITIONAL_IMPUTATION: (
        "Records that lacked a predictor which may cause its own missingness, or which describes "
        "a whole cluster, were left out.",
        _IF_TRUE,
    ),
    Method.WEIGHTING: (_WEIGHTED,),
    Method.CONDITIONAL_WEIGHTING: (_WEIGHTED, _IF_TRUE),
    Method.COMPLETE_ROWS: ("We used the complete records.", _IF_TRUE),
    Method.ODDS_RATIOS: (
        "We used the complete records, and report only the odds ratios that they preserve.",
        _IF_TRUE,
    ),
}
_BOUNDS = {
    "graph": "bounds over the models of the graph that fit the data",
    "worst case": "worst-case bounds (Horowitz and Manski 2000)",
}


def methods_paragraph(
    model: Model,
    sample: Sample,
    options: Options,
    results: Sequence[Estimate | Coefficients],
    departures: Sequence[Departure],
    tests: Falsification | None,
) -> Iterator[b.Block]:
    """Yield the paragraph that describes these analyses, and then the works that it cites."""
    if not results:
        return
    sentences = [
        "We stated our assumptions in a missingness graph (m-graph; Mohan and Pearl 2021).",
        *assumptions_for_a_paper(model),
        *_tests(tests),
        *_data(results[0], sample),
        *(text for one in results if isinstance(one, Coefficients) for text in _regression(one)),
        *_analyses([one for one in results if isinstance(one, Estimate)], options),
        *dict.fromkeys(sentence for one in departures for sentence in _sensitivity(one)),
        f"Analyses used the Python package recoverable, version {version('recoverable')}.",
    ]
    paragraph = " ".join(sentences)
    yield b.Prose(paragraph)
    yield from (b.Prose(reference, b.Tone.MUTED) for reference in cited_in(paragraph))


def _tests(tests: Falsification | None) -> Iterator[str]:
    run = [finding for finding in tests.findings if finding.p is not None] if tests else []
    if tests and run:
        failed = sum(finding.rejected for finding in run)
        yield (
            f"We ran {plural(len(run), 'test')} of the independences that the graph implies, and "
            f"{failed or 'none'} failed at a family-wise level of {tests.level:g}."
        )


def _data(result: Estimate | Coefficients, sample: Sample) -> Iterator[str]:
    rows = result.rows_read if isinstance(result, Estimate) else result.rows
    complete = "all" if result.rows_complete == rows else f"{result.rows_complete:,.0f}"
    yield f"The data had {plural(rows, 'record')}, {complete} of them complete."
    if sample.has_sampling_weights:
        yield "Estimates used the sampling weights."
    if survey := sample.survey:
        parts = ["strata"] * (len(survey.units) > 1) + ["clusters"] * (survey.cluster is not None)
        yield f"Variances allowed for the {' and '.join(parts) or 'design'} of the sample."


def _regression(result: Coefficients) -> Iterator[str]:
    what = f"{result.family} regression {result.formula}"
    if result.family is Family.COX:
        what = f"proportional hazards model {result.formula} (Cox 1972), with Efron's ties"
    if (method := result.plan.method) is None:
        yield f"Under the graph, these data gave no estimate of the {what}."
        return
    yield f"We fitted the {what}."
    if result.imputed:
        yield from _imputation(result.imputed)
    yield from _REGRESSION_METHODS.get(method, ())
    pooled = ", pooled over the imputations by Rubin's rules" * bool(result.imputed)
    yield f"The {_intervals(result.level)} came from a robust (sandwich) variance{pooled}."


def _intervals(level: float) -> str:
    return f"{100 * level:.10g}% confidence intervals"


def _analyses(estimates: Sequence[Estimate], options: Options) -> Iterator[str]:
    """Yield what was done for each query. Queries that were treated alike share sentences."""
    alike: dict[tuple[Verdict, tuple[str, ...]], list[str]] = {}
    for result in estimates:
        sentences = (*_estimator(result, options), *_bounds(result))
        alike.setdefault((result.answer.verdict, sentences), []).append(_estimand(result))
    for (verdict, sentences), estimands in alike.items():
        verb = "are" if estimands[1:] else "is"
        yield f"Under the graph, {in_prose(estimands)} {verb} {_VERDICTS[verdict]}."
        yield from sentences
    if any(result.answer.query.quantile is not None for result in estimates):
        yield "Quantiles inverted the estimated distribution function and its intervals."


def _estimand(result: Estimate) -> str:
    laws = {
        "joint": "the joint distribution of the variables",
        "full": "the joint distribution of the variables and their missingness",
    }
    return laws.get(result.query, result.query)


def _estimator(result: Estimate, options: Options) -> Iterator[str]:
    if all(row.estimate is None for row in result.rows):
        return
    intervals = _intervals(result.level)
    if result.method == "frequencies":
        yield (
            "We evaluated the identifying formula at the observed frequencies and means, with no "
            f"parametric model, and took {intervals} from {result.replicates:,} draws of the "
            "Bayesian bootstrap (Rubin 1981)."
        )
        return
    if result.imputed:
        yield from _imputation(result.imputed)
    if result.method == "product limit" and result.answer.query.cause is None:
        yield "We used the Kaplan–Meier estimator (Kaplan and Meier 1958)."
    elif result.method == "product limit":
        yield "We used the Aalen–Johansen estimator (Aalen and Johansen 1978)."
    elif result.method == "hazards":
        yield (
            "We used a doubly robust estimator, which corrects regressions of the hazard by "
            "inverse probability weights (Westling et al. 2024)."
        )
    elif result.models and all(one.startswith("Saturated") for one in result.models):
        model = "further model" if result.imputed else "model"
        yield f"We evaluated the identifying formula at the means of its strata, with no {model}."
    elif result.models:
        yield (
            "We used a one-step estimator, which corrects regressions by inverse probability "
            f"weights (Bang and Robins 2005). {_working_models(options)}"
        )
    else:
        yield "The estimates are plain means, with no regression."
    pooled = ", pooled over the imputations by Rubin's rules" * bool(result.imputed)
    yield f"The {intervals} came from the influence function{pooled}."


def _imputation(imputed: Imputed) -> Iterator[str]:
    yield (
        f"We filled in {plural(imputed.values, 'missing value')} of "
        f"{in_prose(map(quote, imputed.variables))} by multiple imputation (Rubin 1987), drawing "
        f"{imputed.imputations} times from a Bayesian model of the graph with a regression for "
        "each variable."
    )
    most = max(imputed.missing_information, 0.01)  # two decimals must not round it to nothing
    yield f"The fraction of missing information was at most {most:.2f}."


def _working_models(options: Options) -> str:
    if options.learner:
        names = " and ".join(type(one).__name__ for one in options.learner if one is not None)
        return f"The regressions were cross-fitted with scikit-learn's {names}."
    apart = ", and were fitted in each arm apart" * options.by_arm
    if options.terms == "regression":
        return f"The regressions had main effects only{apart}."
    return f"The regressions were penalised, and the data chose their nonlinear terms{apart}."


def _bounds(result: Estimate) -> Iterator[str]:
    if any(row.bounds for row in result.rows):
        where = "Where no record was observed, we" if result.answer.formula is not None else "We"
        yield (
            f"{where} report {_BOUNDS.get(result.bounds_method or '', 'bounds')}, with "
            f"{_intervals(result.level)} around them."
        )


def _sensitivity(departure: Departure) -> Iterator[str]:
    if departure.reference:
        ways = in_prose([_REFERENCE_BASED[way] for way in departure.assumptions])
        yield (
            f"In a reference-based sensitivity analysis, those who left followed "
            f"{departure.reference} ({ways}; Carpenter, Roger and Kenward 2013). Its intervals "
            "were frequentist, and so narrower than those of Rubin's rules."
        )
    if departure.variables:
        names = in_prose(list(map(quote, departure.names)))
        how = "an odds ratio" if departure.in_odds else "a shift in the mean"
        yield (
            f"In a sensitivity analysis, we let the missing values of {names} differ from those "
            f"observed in similar people, by {how} (Scharfstein, Rotnitzky and Robins 1999)."
        )
