"""The values that a model's contexts name, which a table may spell in its own way."""

from collections.abc import Callable
from dataclasses import replace

from recoverable.model.contexts import Context, Rule
from recoverable.model.mgraph import Model, Skip


def named_contexts(model: Model) -> list[Context]:
    """Return each value of a variable that a rule or an `unless` names."""
    found = [*[side for rule in model.rules for side in rule], *[t.unless for t in model.ties]]
    indicators = set(model.indicators)
    return [context for context in dict.fromkeys(found) if context.node not in indicators]


def usual_spelling(value: str) -> str | float:
    """Return one form for the ways to write a value that a table's reader takes as one."""
    try:
        return float(value)
    except ValueError:
        return value.casefold()


def respelled(model: Model, spell: Callable[[Context], str]) -> Model:
    """Return the model with each of those values as `spell` writes it."""
    new = {context: context._replace(value=spell(context)) for context in named_contexts(model)}
    if all(old == context for old, context in new.items()):
        return model
    return replace(
        model,
        skips=tuple([Skip(*new[skip.rule.then], *new[skip.rule.when]) for skip in model.skips]),
        forced=tuple([Rule(*[new.get(side, side) for side in rule]) for rule in model.forced]),
        ties=tuple([tie._replace(unless=new.get(tie.unless, tie.unless)) for tie in model.ties]),
    )
