"""A sensitivity analysis as blocks."""

from collections.abc import Callable, Iterator, Sequence
from math import log

from recoverable.answer.answer import Answer
from recoverable.commands.sensitivity.charts import amount_text, assumption, chart, whose
from recoverable.commands.sensitivity.findings import Departures, Point, Sweep, Yardstick
from recoverable.model.names import quote
from recoverable.show import blocks as b
from recoverable.show.rounding import interval_title, rounding_for, significant
from recoverable.statistics.imputation.departures import Departing, Departure
from recoverable.support.wording import abridged

_ASSUMPTIONS = {
    "jump": "Jump: those who leave lose at once what their arm did for them, and keep only their "
    "own distance from its mean.",
    "copy": "Copy: those who leave go on like people of that arm with the same past, so what they "
    "had gained fades.",
}


def obstruction(
    answer: Answer, replaced: Sequence[str], remain: Sequence[str]
) -> Iterator[b.Block]:
    """Yield the verdict, and the edges that no departure covers."""
    lead = f"Even with a departure for {', '.join(replaced)}, the" if replaced else "The"
    yield b.Prose((f"{lead} query is ", answer.badge, "."))
    if remain:
        yield b.Prose(f"These edges remain: {', '.join(remain)}.")
        yield b.Prose(
            "`recoverable advise` lists repairs, and `recoverable estimate` gives bounds."
        )
    if answer.note:
        yield b.Prose(answer.note)


def analysis(departure: Departure, found: Departures, replaced: Sequence[str]) -> Iterator[b.Block]:
    """Yield the departure's meaning, its plot and table, the tipping points and the yardstick."""
    yield b.Prose(" ".join(_definition(departure, found, replaced)))
    if len(found.points) > 1 or not departure.variables:
        yield b.Plot(chart(departure, found))
    yield _table(departure, found)
    if found.null is not None:
        yield from (b.Prose(_tipping(departure, sweep, found)) for sweep in found.sweeps)
    if found.yardstick and (scale := list(_yardstick(found.yardstick, departure))):
        yield b.Prose(f"For scale: {' '.join(scale)}")
    if any(point.estimate is None for point in found.points):
        yield b.Prose(
            "Where there is no estimate, too few of the seen lie that far out to stand for the "
            "missing, or a term such as a logarithm has no value there.",
            b.Tone.MUTED,
        )


def _definition(departure: Departure, found: Departures, replaced: Sequence[str]) -> Iterator[str]:
    if departure.reference:
        yield f"After dropout, people follow {departure.reference}."
        yield from [_ASSUMPTIONS[name] for name in departure.assumptions]
    if departure.variables:
        *earlier, last = departure.variables
        yield _meaning(last, departure, found.like[last.name])
        if earlier:
            names = abridged([str(v.level or quote(v.name)) for v in earlier])
            yield f"The same amount moves {names}, and what follows from that."
        if last.exempt:
            yield f"Nobody departs where {' or '.join(map(str, last.exempt))}."
        if departure.first_blank:
            yield "It acts only at the visit at which a person leaves."
    if replaced:
        yield f"This stands for {abridged(replaced)}."


def _meaning(variable: Departing, departure: Departure, like: Sequence[str]) -> str:
    name, group = quote(variable.name), departure.groups[0]
    people = "like people" if like else "people"
    if variable.level:
        what = f"The odds of {variable.level} among the missing are a multiple of those of "
        what += f"{people} who are seen"
    elif departure.in_odds:
        what = f"Among {people}, a standard deviation of {name} multiplies the odds of a blank"
    elif departure.reference:
        what = f"A missing {name} is then shifted"
    else:
        what = f"The shift is how far a missing {name} lies, on average, above that of "
        what += f"{people} who are seen"
    what += f", in {group} alone." if group and not departure.is_grid else "."
    if departure.reference:
        return what
    return what + f" Like people have the same {abridged(map(quote, like), 12)}." * bool(like)


def _table(departure: Departure, found: Departures) -> b.Table:
    written = rounding_for(found.baseline.interval or (0, 0))

    def numbers(point: Point) -> list[str]:
        if point.estimate is None or point.interval is None:
            return ["-", "-"]
        return [written(point.estimate), " to ".join(map(written, point.interval))]

    if departure.is_grid:
        return _grid(departure, found, written)
    title = interval_title(found.level)
    titles, word = ["estimate", title], "odds" if departure.in_odds else "shift"
    if not departure.variables:
        rows = [[assumption(departure, p), *numbers(p)] for p in (found.baseline, *found.points)]
        return b.Table(["", *titles], rows, (1, 2), found.label)
    if len(found.sweeps) == 1:
        rows = [[_amount(point), *numbers(point)] for point in found.points]
        return b.Table([word, *titles], rows, range(3), found.label)
    rows = [
        [_amount(points[0]), *["{} ({})".format(*numbers(point)) for point in points]]
        for points in zip(*[sweep.points for sweep in found.sweeps], strict=True)
    ]
    header = [word, *map(whose, found.sweeps)]
    return b.Table(header, rows, range(len(header)), f"{found.label}, with {title}s")


def _amount(point: Point) -> str:
    assert not isinstance(point.by, tuple)
    return significant(point.by, 4)


def _grid(departure: Departure, found: Departures, written: Callable[[float], str]) -> b.Table:
    rows: dict[float, list[str]] = {}
    for point in found.points:
        assert isinstance(point.by, tuple)
        low, high = point.interval or (0, 0)
        is_clear = found.null is not None and not low <= found.null <= high
        cell = "-" if point.estimate is None else written(point.estimate)
        rows.setdefault(point.by[0], []).append(cell + ("*" if is_clear else " "))
    down, across = departure.groups
    caption = f"{found.label}, by the {amount_text(departure)}: {down} down, and {across} across."
    if found.null is not None:
        caption += f" With *, the {interval_title(found.level)} leaves out {found.null:g}."
    header = ["", *[f"{significant(by, 4)} " for by in rows]]
    lines = [[significant(by, 4), *cells] for by, cells in rows.items()]
    return b.Table(header, lines, range(len(header)), caption)


def _tipping(departure: Departure, sweep: Sweep, found: Departures) -> str:
    tipping, null = sweep.tipping, f"{found.null:g}"
    assert tipping.searched is not None
    one, unit = ("odds", "odds") if departure.in_odds else ("a shift", "shift")
    anywhere = f"at any {unit} from {' to '.join(map(significant, tipping.searched))}"
    lead = f"With a departure {whose(sweep)}, the" if sweep.group or found.sweeps[1:] else "The"
    lead += f" {interval_title(found.level)}"
    if tipping.interval is None:
        return f"{lead} leaves out {null} {anywhere}."
    interval = f"reaches {null} at {one} of {significant(tipping.interval)}"
    if tipping.interval == departure.neutral:
        interval = f"holds {null} from the start"
        clear = [
            point.by
            for point in sweep.points
            if isinstance(point.by, int | float)
            and point.interval
            and not point.interval[0] <= (found.null or 0) <= point.interval[1]
        ]
        if clear:
            nearest = min(clear, key=lambda by: abs(log(by) if departure.in_odds else by))
            interval += f", but not at {one} of {significant(nearest)}"
    if tipping.estimate is None:
        return f"{lead} {interval}; the estimate does not reach {null} {anywhere}."
    estimate = f"reaches {null} at {one} of {significant(tipping.estimate)}"
    return f"{lead} {interval}, and the estimate {estimate}."


def _yardstick(scale: Yardstick, departure: Departure) -> Iterator[str]:
    name = quote(scale.variable)
    if scale.spread and not departure.in_odds:
        spread = significant(scale.spread)
        yield f"among the like seen, {name} has a standard deviation of {spread}."
    if scale.cause and scale.odds:
        per = (
            "for each standard deviation" if scale.per_standard_deviation else "between its classes"
        )
        times = significant(scale.odds) if scale.odds < 100 else "over 100"
        yield (
            f"{'o' if departure.in_odds or not scale.spread else 'O'}f the seen variables, "
            f"{quote(scale.cause)} moves the odds of a blank most: {times} times {per}."
        )
        if scale.shift and not departure.in_odds:
            shift = significant(scale.shift, 2)
            yield f"{name} itself would do as much at a shift of about ±{shift}."
