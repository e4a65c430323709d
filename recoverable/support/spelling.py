"""How a message names an option: as a flag on the command line, and as a keyword in Python.

Write each message once, with flags. A value follows its flag, as in `--na hbp=2`. Where the value
could be read as a word of the sentence, put both in backticks: "add `--returns discard`".
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager

_QUOTED = r""""(?:[^"\\\n]|\\.)*"|(?<!\w)'[^'\n]*'"""
_FLAG = r"[a-z]{2,}(?:-[a-z]+)*"
_VALUE = rf"(?:{_QUOTED}|[^\s,;.:`]|[,.:](?=[^\s`])|(?<=[=.])\.(?=\.|,))+"
_NO_PLAIN_WORD = r"(?![a-z]+(?:[,;.:]?(?:\s|$)|\))|\()"
_OPTION = re.compile(
    rf"`--(?P<marked>{_FLAG}) (?P<its>[^`\n]+)`"
    rf"|(?<![^\s(])--(?P<flag>{_FLAG})(?![\w/]|\.\w)"
    rf"(?: {_NO_PLAIN_WORD}(?P<value>{_VALUE}(?: --(?P=flag) {_VALUE})*))?"
    rf"|{_QUOTED}"  # users' text, which stays as it is
)
_on_command_line = False


def spelled(message: str) -> str:
    """Return the message with its options written as whoever called us writes them.

    >>> spelled("--cut: add --na hbp=2, or `--weights-are counts`; try --seed 3.")
    '`cut`: add na="hbp=2", or weights_are="counts"; try seed=3.'
    """
    return _OPTION.sub(_as_flag if _on_command_line else _as_keyword, message)


def use_flags(on: bool = True) -> None:
    """Say whether this process serves the command line."""
    global _on_command_line
    _on_command_line = on


@contextmanager
def using_flags() -> Iterator[None]:
    """Spell options as flags until the block ends."""
    use_flags()
    try:
        yield
    finally:
        use_flags(False)


def _as_flag(found: re.Match[str]) -> str:
    return found[0].strip("`") if found["marked"] else found[0]


def _as_keyword(found: re.Match[str]) -> str:
    flag, value = found["marked"] or found["flag"], found["its"] or found["value"]
    if flag is None:
        return found[0]
    keyword = flag.replace("-", "_")
    if value is None:
        return f"`{keyword}`"
    closing = ")" * max(0, value.count(")") - value.count("("))  # of the sentence's own bracket
    value = value.removesuffix(closing)
    if keyword == "indicator":
        node, _, variable = (part.strip('"') for part in value.partition("="))
        return f'indicators={{"{node}": "{variable}"}}{closing}'
    values = [_literal(one) for one in value.split(f" --{flag} ")]
    value = f"[{', '.join(values)}]" if values[1:] or keyword == "ordinary" else values[0]
    comma = "," * found.string.startswith(" --", found.end())
    return f"{keyword}={value}{closing}{comma}"


def _literal(value: str) -> str:
    if re.fullmatch(rf"-?[\d.]+|{_QUOTED}", value):
        return value
    return repr(value) if '"' in value else f'"{value}"'
