"""Tables to and from BIF, the interchange format of belief networks."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import product
from unicodedata import combining, normalize

import numpy as np

from recoverable.data.networks.network import Levels, Network, normalised, shape_of
from recoverable.language.formats.bif import NAMES_LINE, read_network
from recoverable.model.names import quote
from recoverable.support.errors import ModelError
from recoverable.support.files import PathLike, display_name, read_model_text
from recoverable.tables.potential import Potential

# What both pyAgrum and pgmpy read. BIF has no way of quoting.
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*")
_LEVEL = re.compile(rf"{_NAME.pattern}|-?[0-9]+")
_KEYWORDS = {
    "default",
    "discrete",
    "network",
    "probability",
    "property",
    "table",
    "type",
    "variable",
}
_SIGNS = {"<->": "_and_", "<=": "le_", ">=": "ge_", "<": "lt_", ">": "gt_", "ß": "ss"}
_ROUNDING = 0.011  # published networks have rows such as 0.33, 0.33, 0.33


def to_bif(network: Network) -> str:
    """Return the network as BIF.

    Names that BIF cannot hold are respelled, and the first line records the real ones.
    """
    names = _spellings(network.tables, _NAME)
    levels = {node: _spellings(network.levels[node], _LEVEL) for node in names}
    real = {}
    for node, name in names.items():
        changed = {spelled: level for level, spelled in levels[node].items() if spelled != level}
        if changed or name != node:
            real[name] = [node, changed]
    lines = [NAMES_LINE + json.dumps(real)] if real else []
    lines.append("network recoverable {\n}")
    for node, name in names.items():
        kind = f"discrete [ {len(levels[node])} ] {{ {', '.join(levels[node].values())} }}"
        lines.append(f"variable {name} {{\n  type {kind};\n}}")
    for node, table in network.tables.items():
        parents = table.axes[:-1]
        given = " | " + ", ".join(names[parent] for parent in parents) if parents else ""
        lines.append(f"probability ( {names[node]}{given} ) {{")
        lines += _rows(table, [levels[parent].values() for parent in parents])
        lines.append("}")
    return "\n".join(lines) + "\n"


def _rows(table: Potential, parent_levels: list[Iterable[str]]) -> Iterator[str]:
    rows = table.cells.reshape(-1, table.cells.shape[-1]).tolist()
    for setting, row in zip(product(*parent_levels), rows, strict=True):
        yield f"  {f'''({', '.join(setting)})''' if setting else 'table'} {str(row)[1:-1]};"


def _spellings(texts: Iterable[str], allowed: re.Pattern[str]) -> dict[str, str]:
    """Return spellings that differ even in a reader that ignores case.

    Allowed texts choose first.
    """
    wishes = {text: _spelled(text, allowed) for text in texts}
    taken = set(_KEYWORDS)
    for text in sorted(wishes, key=lambda text: wishes[text] != text):
        wish, number = wishes[text], 1
        while wishes[text].lower() in taken:
            number += 1
            wishes[text] = f"{wish}_{number}"
        taken.add(wishes[text].lower())
    return wishes


def _spelled(text: str, allowed: re.Pattern[str]) -> str:
    if allowed.fullmatch(text):
        return text
    for sign, word in _SIGNS.items():
        text = text.replace(sign, word)
    letters = [c for c in normalize("NFKD", text) if not combining(c)]
    text = "".join(f"u{ord(c):x}" if c.isalnum() and not c.isascii() else c for c in letters)
    text = re.sub(r"[^A-Za-z0-9.-]+", "_", text).strip("_")
    return text if _NAME.fullmatch(text) else f"_{text}"


def read_tables(path: PathLike) -> tuple[Levels, dict[str, Potential]]:
    """Return the levels and tables in a file, under their real names if `to_bif` respelled them."""
    try:
        levels, stored = read_network(read_model_text(path).removeprefix("\ufeff"))
        tables = {}
        for node, (parents, numbers) in stored.items():
            cells = np.reshape(numbers, shape_of(family := (*parents, node), levels))
            if not ((cells >= 0).all() and (abs(cells.sum(axis=-1) - 1) <= _ROUNDING).all()):
                raise ModelError(f"a row in the table of {quote(node)} does not sum to 1")
            tables[node] = Potential(family, normalised(cells))
    except ModelError as error:
        error.file = display_name(path)
        raise
    return levels, tables
