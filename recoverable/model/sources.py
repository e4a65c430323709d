"""A study whose distribution is known."""

from typing import NamedTuple

from recoverable.model.names import listed, quote

Names = tuple[str, ...]

SOURCE = "=source"  # the column of each row's source, among rows of several. No variable has an `=`


class Source(NamedTuple):
    """P(of | do(do), given) among people of its own, in whom each `selected` node is true.

    The variables in `blank` are those of `of` that have blanks here. The nodes in `differs` have
    another table than in the graph's own population, as do all indicators and selection nodes.
    """

    name: str
    of: Names
    blank: Names = ()
    given: Names = ()
    selected: Names = ()
    do: Names = ()
    differs: Names = ()

    @property
    def columns(self) -> Names:
        """The variables that a table of this source holds."""
        return (*self.do, *self.given, *self.of)

    @property
    def law(self) -> str:
        """The distribution as a `source` line writes it."""
        head = ", ".join([quote(name) + "*" * (name in self.blank) for name in self.of])
        conditions = [f"do({listed(self.do)})"] * bool(self.do) + list(map(quote, self.given))
        conditions += [f"{quote(node)}=true" for node in self.selected]
        return f"P({head} | {', '.join(conditions)})" if conditions else f"P({head})"

    def __str__(self) -> str:
        differs = f" differs in {listed(self.differs)}" if self.differs else ""
        return f"source {quote(self.name)}: {self.law}{differs}"
