"""Claims as JSON, and back."""

from recoverable.formula.from_json import formula_from_json
from recoverable.formula.shapes import Json, fraction, pair, shaped, texts
from recoverable.formula.to_json import formula_to_json
from recoverable.kernel.claims import Claim, Verdict
from recoverable.kernel.proof import relies_on_contexts
from recoverable.kernel.worlds import Conditional, Counterexample, World
from recoverable.language.native import parse_saved_query
from recoverable.language.parse import parse
from recoverable.language.writer import to_text
from recoverable.support.errors import ModelError

# Raised whenever a saved answer could be misread by the releases before.
FORMAT_VERSION = 2


def claim_to_json(claim: Claim) -> Json:
    """Return the claim in the format of saved answers."""
    formula, counterexample = claim.formula, claim.counterexample
    return {
        "version": 2 if _needs_version_2(claim) else 1,
        "model": to_text(claim.model),
        "query": claim.query.text,
        "verdict": claim.verdict.value,
        "formula": None if formula is None else formula_to_json(formula),
        "counterexample": counterexample and counterexample_to_json(counterexample),
        "note": claim.note or None,
    }


def _needs_version_2(claim: Claim) -> bool:
    model, coupled = claim.model, {node for edge in claim.model.implications for node in edge}
    return bool(
        any([model.sources, model.censored, model.forced, model.ties, model.at_random])
        or claim.query.is_summary
        or coupled.intersection(claim.query.do)
        or (model.rules and claim.formula is not None and relies_on_contexts(claim.formula))
    )


def claim_from_json(data: object) -> Claim:
    """Return the claim as it was written. Only `check_claim` says if it holds."""
    saved = shaped(data, dict, "an answer")
    version = shaped(saved.get("version", 1), int, '"version"')
    if not 1 <= version <= FORMAT_VERSION:
        raise ModelError(f"this release cannot read answers of format {version}", "upgrade")
    text, asked, verdict = (
        shaped(saved.get(key), str, f'the answer\'s "{key}"')
        for key in ("model", "query", "verdict")
    )
    if verdict not in list(Verdict):
        raise ModelError(f"the verdict must be one of: {', '.join(Verdict)}")
    model = parse(text, file="the answer's model")
    formula, counterexample = saved.get("formula"), saved.get("counterexample")
    return Claim(
        model,
        parse_saved_query(model, asked),
        Verdict(verdict),
        None if formula is None else formula_from_json(formula, model),
        None if counterexample is None else counterexample_from_json(counterexample),
        shaped(saved.get("note") or "", str, '"note"'),
    )


def counterexample_to_json(counterexample: Counterexample) -> Json:
    """Return the counterexample in the format of saved answers."""
    saved = {
        "at": dict(counterexample.at),
        "worlds": list(map(_world_to_json, counterexample.worlds)),
        "blame": list(map(list, counterexample.blame)),
        "reason": counterexample.reason,
        "levels": {node: list(levels) for node, levels in counterexample.levels.items()},
    }
    if any(counterexample.own):
        saved["own"] = [
            {source: _world_to_json(tables) for source, tables in own.items()}
            for own in counterexample.own
        ]
    return saved


def _world_to_json(world: World) -> Json:
    return {
        node: {"parents": list(parents), "rows": [list(map(str, row)) for row in rows]}
        for node, (parents, rows) in world.items()
    }


def counterexample_from_json(data: object) -> Counterexample:
    """Return the counterexample that `counterexample_to_json` wrote."""
    saved = shaped(data, dict, "the counterexample")
    at = shaped(saved.get("at"), dict, '"at"')
    first, second = pair(saved.get("worlds"), '"worlds"')
    blame = shaped(saved.get("blame", []), list, '"blame"')
    levels = shaped(saved.get("levels", {}), dict, '"levels"')
    own_first, own_second = (
        {source: _world(tables) for source, tables in shaped(own, dict, '"own"').items()}
        for own in pair(saved.get("own", [{}, {}]), '"own"')
    )
    return Counterexample(
        {node: shaped(level, int, f'the level of {node} in "at"') for node, level in at.items()},
        (_world(first), _world(second)),
        tuple([pair(list(texts(edge, "an edge")), "an edge") for edge in blame]),
        shaped(saved.get("reason", ""), str, '"reason"'),
        {node: texts(names, f"the levels of {node}") for node, names in levels.items()},
        (own_first, own_second),
    )


def _world(data: object) -> World:
    world = {}
    for node, written in shaped(data, dict, "a world").items():
        table = shaped(written, dict, f"the table of {node}")
        entry, rows = f"each entry in the table of {node}", []
        for row in shaped(table.get("rows"), list, f'"rows" in the table of {node}'):
            cells = shaped(row, list, f"each row in the table of {node}")
            rows.append(tuple([fraction(cell, entry) for cell in cells]))
        parents = texts(table.get("parents"), f'"parents" in the table of {node}')
        world[node] = Conditional(parents, tuple(rows))
    return world
