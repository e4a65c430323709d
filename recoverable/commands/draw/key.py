"""The key under a drawing: one entry for each kind of vertex and arrow that the drawing uses."""

from collections.abc import Iterator
from dataclasses import replace

from recoverable.commands.draw.figure import (
    BLAMED,
    DOUBTFUL,
    INDICATOR,
    LOOKS,
    SMALL_SIZE,
    SURE,
    WORDS,
    Arrow,
    Figure,
    Look,
    Vertex,
    text_width,
    unused,
)
from recoverable.support.wording import abridged

_SAMPLE = 26
_ROW = 16
_NARROWEST = 230


def add_key(figure: Figure, blamed_for: list[str]) -> None:
    """Set the key under a placed figure, which grows to hold it. `blamed_for` are queries."""
    entries = list(_entries(figure, blamed_for))
    taken = {vertex.name for vertex in figure.vertices}

    def add(look: Look, left: complex, width: float, label: str = "") -> Vertex:
        name = unused(f"key {len(figure.vertices)}", taken)
        figure.vertices.append(Vertex(name, look, label, "", width, 11, at=left + width / 2))
        return figure.vertices[-1]

    leads = [(_SAMPLE + 5) * (sample is not None) for sample, _ in entries]
    widths = [
        lead + text_width(e[1], SMALL_SIZE) + 8 for lead, e in zip(leads, entries, strict=True)
    ]
    room = max(figure.size.real, _NARROWEST, *widths)
    starts, end = list[complex](), 0j
    for width, lead in zip(widths, leads, strict=True):
        fits = end.real + width <= room and (lead or not starts)  # a note starts its own line
        starts.append(end if fits else (end.imag - _ROW) * 1j)
        end = starts[-1] + width
    used = max(start.real + width for start, width in zip(starts, widths, strict=True))
    corner = figure.low + (figure.size.real - used) / 2 - 22j
    for (sample, text), start, lead, width in zip(entries, starts, leads, widths, strict=True):
        left = corner + start
        if isinstance(sample, Look):
            add(sample, left + 2, _SAMPLE - 4)
        elif sample:
            tail, head = add(WORDS, left - 1, 1), add(WORDS, left + _SAMPLE, 1)
            figure.arrows.append(replace(sample, tail=tail, head=head, route=""))
        add(WORDS, left + lead, width - lead, text)
    wider = max(used - figure.size.real, 0) / 2
    figure.low = complex(figure.low.real - wider, (corner + end).imag - 6)
    figure.high += wider


def _entries(figure: Figure, blamed_for: list[str]) -> Iterator[tuple[Look | Arrow | None, str]]:
    looks = {vertex.look for vertex in figure.vertices}
    yield from ((look, look.meaning) for look in LOOKS if look in looks)
    anywhere = figure.vertices[0], figure.vertices[0]
    if any(arrow.both_ways for arrow in figure.arrows):
        yield Arrow(*anywhere, dashed=True, both_ways=True), "hidden common cause"
    if any(arrow.implies for arrow in figure.arrows):
        yield Arrow(*anywhere, implies=True), "a blank here forces a blank there"
    if any(arrow.forces for arrow in figure.arrows):
        yield Arrow(*anywhere, forces=True), "a value here forces a value there"
    if any(arrow.recorded for arrow in figure.arrows):
        yield Arrow(*anywhere, recorded=True), "acts as it was recorded, blank or not"
    for stroke, meaning in ((SURE, "surer"), (DOUBTFUL, "more doubtful")):
        if any(arrow.stroke is stroke for arrow in figure.arrows):
            yield Arrow(*anywhere, stroke), meaning
    if any(arrow.unsettled for arrow in figure.arrows):
        yield Arrow(*anywhere, unsettled=True), "the data do not settle the direction"
    if any(arrow.stroke is BLAMED for arrow in figure.arrows):
        queries = " and ".join(blamed_for)
        if len(queries) > 50:
            queries = "the query" if len(blamed_for) == 1 else f"{len(blamed_for)} queries"
        yield Arrow(*anywhere, BLAMED), f"to blame: {queries} not recoverable"
    for vertex in figure.vertices:
        hides = [variable.name for variable in vertex.beneath]
        if vertex.look is INDICATOR and hides != [vertex.subscript]:
            yield None, f"{vertex.written} is the indicator of {abridged(hides, 5)}"
    yield from ((None, note) for note in figure.notes)
