"""Which variables are partly observed, and by which indicators."""

import re
from collections.abc import Collection, Iterable, Mapping

from recoverable.language.statements import Statement
from recoverable.model.names import INDICATOR_PREFIX, quote, suggestion
from recoverable.support.errors import ModelError

_OTHER_PREFIX = re.compile(r"m_|[Rr]_")


def assign_indicators(
    missing: Iterable[Statement],
    blank: Iterable[str],
    names: Collection[str],
    ordinary: Collection[str],
    declared: Collection[str],
    latents: Collection[str],
) -> dict[str, str]:
    """Return each partly observed variable, in the order of `names`, with its indicator.

    Those in `blank` are partly observed too, and keep any indicator that `missing` gives them.
    """
    found: dict[str, str] = {}
    for statement in missing:
        for name in statement.names:
            indicator = statement.alias[0] if statement.alias else INDICATOR_PREFIX + name
            _assign(found, name, indicator, name, latents)
    for name in blank:
        _assign(found, name, found.get(name, INDICATOR_PREFIX + name), name, latents)
    taken = set(found.values())
    for name in names:
        if name[1:2] != "_" or name in taken or name in ordinary:
            continue
        stem = name[2:]
        if name[0] == "M" and stem in names:
            _assign(found, stem, name, name, latents)
        elif name not in declared:
            _refuse_stray(name, names, taken)
    _refuse_clashes(found, names, declared)
    return {name: found[name] for name in names if name in found}


def _assign(
    found: dict[str, str], variable: str, indicator: str, word: str, latents: Collection[str]
) -> None:
    if variable in latents:
        raise ModelError(
            f"{quote(variable)} is latent, so it cannot be missing",
            "a latent is never seen; if this one sometimes is, drop its `latent` line",
            word=word,
        )
    if found.setdefault(variable, indicator) != indicator:
        first = quote(found[variable])
        raise ModelError(
            f"{quote(variable)} already has the indicator {first}",
            f"write the causes of its missingness as edges into {first}",
            word=word,
        )


def _refuse_stray(name: str, names: Collection[str], taken: Collection[str]) -> None:
    """Refuse an undeclared name that is spelled like an indicator, and is none."""
    stem, ordinary = name[2:], f"variable {quote(name)}"
    if name[0] == "M":
        own = [INDICATOR_PREFIX + n for n in names if not n.startswith(INDICATOR_PREFIX)]
        likely = {known[2:]: known for known in [*own, *sorted(taken)]}
        hint = suggestion(stem, likely, spelling=likely)
        raise ModelError(
            f"unknown variable {quote(stem)} after M_",
            f"{hint} (for a new variable, add the line: variable {quote(stem or name)})",
            word=name,
        )
    if _OTHER_PREFIX.match(name) and stem in names:
        raise ModelError(
            f"{quote(name)} looks like the indicator of {quote(stem)}",
            f"did you mean {quote(INDICATOR_PREFIX + stem)}? "
            f"If so, you may also pass --indicator {quote(name)}={quote(stem)}; "
            f"if it is an ordinary variable, add the line: {ordinary}",
            word=name,
        )


def _refuse_clashes(
    found: Mapping[str, str], names: Collection[str], declared: Collection[str]
) -> None:
    indicators = set(found.values())
    for name in declared:
        if name in indicators:
            raise ModelError(
                f"{quote(name)} is an indicator, and cannot be declared",
                f"if it is something else, rename it, or add the line: ordinary {quote(name)}",
                word=name,
            )
    for variable, indicator in found.items():
        if variable in indicators:
            hint = "an indicator is always seen; name the variable itself"
            raise ModelError(
                f"the indicator {quote(variable)} cannot be missing", hint, word=variable
            )
        stem = indicator.removeprefix(INDICATOR_PREFIX)
        if stem != indicator and stem in names and found.get(stem) != indicator:
            raise ModelError(
                f"{quote(indicator)} would be read as the indicator of {quote(stem)}",
                f"give the indicator of {quote(variable)} another name",
                word=indicator,
            )
