"""Decide what can be learned from incomplete data."""

from lazy_loader import attach_stub

from recoverable.support.notebook import PAINTERS

# The names in __init__.pyi load on first use, so that checking a model never waits for pandas.
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)


def _paint_model(model):
    from recoverable.commands.draw.draw import model_svg

    return model_svg(model)


PAINTERS["model"] = _paint_model
