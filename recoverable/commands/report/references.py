"""The works that a methods paragraph may cite, by the words that cite them."""

_JASA = "Journal of the American Statistical Association"

REFERENCES = {
    "Aalen and Johansen 1978": "Aalen OO, Johansen S (1978). An empirical transition matrix for "
    "non-homogeneous Markov chains based on censored observations. Scandinavian Journal of "
    "Statistics 5, 141–150.",
    "Bang and Robins 2005": "Bang H, Robins JM (2005). Doubly robust estimation in missing data "
    "and causal inference models. Biometrics 61, 962–973.",
    "Carpenter, Roger and Kenward 2013": "Carpenter JR, Roger JH, Kenward MG (2013). Analysis of "
    "longitudinal trials with protocol deviation: a framework for relevant, accessible "
    "assumptions, and inference via multiple imputation. Journal of Biopharmaceutical Statistics "
    "23, 1352–1371.",
    "Cox 1972": "Cox DR (1972). Regression models and life-tables. Journal of the Royal "
    "Statistical Society, Series B 34, 187–220.",
    "Horowitz and Manski 2000": "Horowitz JL, Manski CF (2000). Nonparametric analysis of "
    f"randomized experiments with missing covariate and outcome data. {_JASA} 95, 77–84.",
    "Kaplan and Meier 1958": "Kaplan EL, Meier P (1958). Nonparametric estimation from incomplete "
    f"observations. {_JASA} 53, 457–481.",
    "Mohan and Pearl 2021": "Mohan K, Pearl J (2021). Graphical models for processing missing "
    f"data. {_JASA} 116, 1023–1037.",
    "Robins, Rotnitzky and Zhao 1994": "Robins JM, Rotnitzky A, Zhao LP (1994). Estimation of "
    f"regression coefficients when some regressors are not always observed. {_JASA} 89, 846–866.",
    "Rubin 1981": "Rubin DB (1981). The Bayesian bootstrap. Annals of Statistics 9, 130–134.",
    "Rubin 1987": "Rubin DB (1987). Multiple Imputation for Nonresponse in Surveys. New York: "
    "Wiley.",
    "Scharfstein, Rotnitzky and Robins 1999": "Scharfstein DO, Rotnitzky A, Robins JM (1999). "
    "Adjusting for nonignorable drop-out using semiparametric nonresponse models. "
    f"{_JASA} 94, 1096–1120.",
    "Westling et al. 2024": "Westling T, Luedtke A, Gilbert PB, Carone M (2024). Inference for "
    f"treatment-specific survival curves using machine learning. {_JASA} 119, 1541–1553.",
}


def cited_in(text: str) -> list[str]:
    """Return the full references of the works that the text cites, in alphabetical order."""
    return sorted(reference for words, reference in REFERENCES.items() if words in text)
