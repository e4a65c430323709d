"""Pictures, for a notebook, of objects that lie in layers below the code that draws them."""

from collections.abc import Callable
from typing import Any

# Each function returns an object's SVG, or None. The top package, above all layers, fills this in.
PAINTERS: dict[str, Callable[[Any], str | None]] = {}
