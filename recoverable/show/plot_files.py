"""A chart as a file. matplotlib loads only when one is drawn."""

from collections.abc import Iterable
from pathlib import Path

from recoverable.show.blocks import Chart
from recoverable.support.errors import ModelError
from recoverable.support.files import PathLike, refuse_overwriting, write_atomically

_PLOT_TYPES = (".svg", ".png", ".pdf")


def check_plot_path(path: PathLike, inputs: Iterable[object] = ()) -> str:
    """Return the type of file that `path` names, if a plot may be written there."""
    refuse_overwriting(path, inputs)
    if (suffix := Path(path).suffix.lower()) not in _PLOT_TYPES:
        known = ", ".join(_PLOT_TYPES)
        raise ModelError("not a type of plot", f"end the name in one of {known}", file=str(path))
    return suffix[1:]


def save_plot(chart: Chart, path: PathLike, inputs: Iterable[object] = ()) -> None:
    """Write the chart in the format of the path's suffix, and never over one of the `inputs`."""
    from recoverable.show.plots import to_bytes

    write_atomically(path, to_bytes(chart, check_plot_path(path, inputs)))
