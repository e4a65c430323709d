"""Options that several functions share are declared once, as a TypedDict, and listed by each."""

import re
from collections.abc import Callable
from inspect import Parameter, cleandoc, signature
from typing import Any, TypeVar, get_args, get_type_hints

Function = TypeVar("Function", bound=Callable[..., Any])
_MODULE = re.compile(r"\b(?:[a-z_]+\.)+(?=[A-Z])")  # as in collections.abc.Iterable


def lists_options(*receivers: Callable[..., Any]) -> Callable[[Function], Function]:
    """Make `help()` show each key of a function's `**options: Unpack[...]`, as an editor does.

    A key's default is the one that it has in the `receivers`, to which the function passes it, or
    else False or None.
    """

    def decorate(function: Function) -> Function:
        declared = signature(function, eval_str=True)
        *own, shared = declared.parameters.values()
        defaults = {k: v for each in receivers for k, v in (each.__kwdefaults__ or {}).items()}
        listed = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=kind)
            for name, kind in get_type_hints(get_args(shared.annotation)[0]).items()
            for default in [defaults.get(name, False if kind is bool else None)]
        ]
        function.__dict__["__signature__"] = declared.replace(parameters=[*own, *listed])
        function.__doc__ = "\n".join(
            [
                cleandoc(function.__doc__ or ""),
                f"\nThese options are as `recoverable {function.__name__} --help` explains them:\n",
                *[f"    {_MODULE.sub('', str(option))}" for option in listed],
            ]
        )
        return function

    return decorate
