"""An estimate as blocks."""

from collections.abc import Iterable, Iterator, Sequence
from math import floor, isfinite, log10

from recoverable.commands.estimate.results import Estimate, Pair, Row
from recoverable.model.names import at_levels, quote
from recoverable.show import blocks as b
from recoverable.show.folding import folded_if_long
from recoverable.show.plot_files import save_plot
from recoverable.show.rounding import decimals_for, interval_title, p_value_text
from recoverable.support.errors import DataError
from recoverable.support.files import PathLike
from recoverable.support.wording import plural

_MOST_PLOTTED = 32
_MOST_CURVES = 6
_MOST_FIXED = 3
_NOTHING = "-"


def section(result: Estimate, explain: bool = False) -> b.Section:
    """Return the verdict over the numbers and the formula. A long formula needs `explain`."""
    body = [*_numbers(result), b.Gap(), *_equation(result, explain)]
    return b.Section(result.query, body, result.answer.badge)


def blocks(result: Estimate) -> Iterator[b.Block]:
    """Yield the numbers, for a page that shows the verdict's own formula elsewhere."""
    yield from _numbers(result)
    if result.used.formula != result.answer.formula:
        summary = "The form of the formula that gave these numbers, which is verified too"
        yield b.Folded(summary, _equation(result, in_full=True))


def _equation(result: Estimate, in_full: bool) -> Iterator[b.Block]:
    if result.used.formula is not None:
        equation = b.Equation(result.used.formula, result.used.query)
        yield equation if in_full else folded_if_long(equation, "--explain")


def _numbers(result: Estimate) -> Iterator[b.Block]:
    if result.rows:
        titles, *lines = table_cells(result)
        if len(lines) > len(result.rows):
            lines.insert(len(result.rows), [])
        numbers = range(len(titles) - titles[::-1].index("estimate") - 1, len(titles))
        table = b.Table(titles, lines, right=numbers)
        yield from plots(result) if result.survival else ()  # the curves say more than their table
        yield table
        yield from () if result.survival else plots(result)
    yield b.Prose(rows_used(result), b.Tone.MUTED)
    for note in result.notes:
        first, *items = note.splitlines()
        yield b.Prose(first, b.Tone.MUTED)
        if items:
            yield b.Items([item.strip() for item in items])


def write_plot(path: PathLike, result: Estimate, inputs: Iterable[object]) -> None:
    """Draw the survival curves, the curve along a number, or else the cells."""
    if all(row.estimate is None and row.bounds is None for row in result.rows):
        raise DataError(f"--plot: {result.query} has no estimate and no bounds to draw")
    save_plot(next(plots(result)).chart, path, inputs)


def plots(result: Estimate) -> Iterator[b.Plot]:
    """Yield the survival curves, or else a plot of the cells and one of their contrasts."""
    if result.survival:
        yield _survival_plot(result)
        return
    yield _plot(result.rows, result.query, result, None)
    if result.contrasts:
        rows = [
            Row(c.at, c.difference, c.interval, c.complete_rows, c.bounds) for c in result.contrasts
        ]
        name, (first, second) = quote(result.contrasts[0].variable), result.contrasts[0].values
        yield _plot(rows, f"{name}={first} minus {name}={second}", result, 0)


def _survival_plot(result: Estimate) -> b.Plot:
    query, shown = result.answer.query, result.survival[:_MOST_CURVES]
    curves = [
        b.Steps(at_levels(one.at), one.times, one.values, one.low, one.high, one.end, one.at_risk)
        for one in shown
    ]
    axis = "survival" if query.cause is None else f"cumulative incidence of cause {query.cause}"
    axis = f"adjusted {axis}" if result.method != "product limit" else axis
    caption = f"The plot has the first {len(shown)} curves." * (len(shown) < len(result.survival))
    return b.Plot(
        b.Survival(query.of[0], axis[0].upper() + axis[1:], curves, result.level), caption
    )


def _plot(rows: Sequence[Row], axis: str, result: Estimate, null: float | None) -> b.Plot:
    curve = result.curve
    if curve and curve in rows[0].at and any(row.estimate is not None for row in rows):
        lines: dict[str, list[b.CurvePoint]] = {}
        for row in rows:
            others = {name: level for name, level in row.at.items() if name != curve}
            point = b.CurvePoint(
                float(row.at[curve]), row.estimate, row.interval, row.complete_rows
            )
            lines.setdefault(at_levels(others), []).append(point)
        curves = [b.Curve(*line) for line in lines.items()][:_MOST_CURVES]
        caption = f"The plot has the first {len(curves)} curves." * (len(curves) < len(lines))
        return b.Plot(b.Curves(quote(curve), axis, curves, null, level=result.level), caption)
    marks = [
        b.ForestRow(at_levels(r.at), r.estimate, r.interval, r.complete_rows, r.bounds)
        for r in rows[:_MOST_PLOTTED]
    ]
    caption = f"The plot has the first {len(marks)} cells." * (len(marks) < len(rows))
    return b.Plot(b.Forest(marks, axis, null, result.level), caption)


def rows_used(result: Estimate) -> str:
    """Return a sentence that counts the rows that were used, and the complete ones."""
    read = plural(result.rows_read, "row")
    used = read if result.rows_used == result.rows_read else f"{result.rows_used:,.0f} of {read}"
    verb = "is" if result.rows_complete == 1 else "are"
    return f"From {used}; {result.rows_complete:,.0f} {verb} complete."


def table_cells(result: Estimate) -> list[list[str]]:
    """Return the titles, a line for each row, and then lines for the contrasts."""
    names, query = list(result.rows[0].at), result.answer.query
    if len(query.values) > _MOST_FIXED:  # the title has them
        names = [n for n in names if len({row.at[n] for row in result.rows}) > 1]
    sizes = [
        abs(n) for row in result.rows for n in row.bounds or [row.estimate or 0] if isfinite(n)
    ]
    largest = max(sizes, default=0) or max(abs(row.complete_rows or 0) for row in result.rows) or 1
    digits = min(max(4, 2 - floor(log10(largest))), 12) if largest < 1000 else 1
    if largest > 1:
        intervals = [row.interval for row in result.rows if row.interval]
        intervals += [one.interval for one in result.contrasts if one.interval]
        digits = min(digits, max(map(decimals_for, intervals), default=digits))

    def cells(
        value: float | None,
        ends: Pair | None,
        bounds: Pair | None,
        naive: float | None,
        digits: int,
        p_value: float | None = None,
    ) -> list[str]:
        texts = [_NOTHING if n is None else f"{n:z.{digits}f}" for n in (value, naive)]
        spans = [
            _NOTHING if p is None else f"{p[0]:z.{digits}f} to {p[1]:z.{digits}f}"
            for p in (bounds, ends)
        ]
        return [texts[0], *spans, "" if p_value is None else p_value_text(p_value), texts[1]]

    grid = [
        [
            *[row.at[name] for name in names],
            *cells(row.estimate, row.interval, row.bounds, row.complete_rows, digits),
        ]
        for row in result.rows
    ]
    for one in result.contrasts:
        for sign, numbers in (
            (
                "minus",
                cells(
                    one.difference, one.interval, one.bounds, one.complete_rows, digits, one.p_value
                ),
            ),
            ("over", cells(one.ratio, one.ratio_interval, None, one.complete_rows_ratio, 4)),
        ):
            at = one.at | {one.variable: f" {sign} ".join(one.values)}
            if sign == "over" and not result.has_ratios:
                continue
            if set(numbers[1:3]) != {_NOTHING} or (
                sign == "minus" and set(numbers) - {_NOTHING, ""}
            ):
                grid.append([*[at[name] for name in names], *numbers])
    titles = [
        *map(quote, names),
        "estimate",
        "bounds",
        interval_title(result.level),
        "p",
        "complete rows",
    ]
    kept = [
        place
        for place in range(len(titles))
        if place <= len(names) or any(line[place] not in (_NOTHING, "") for line in grid)
    ]
    return [[line[place] for place in kept] for line in [titles, *grid]]
