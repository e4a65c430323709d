"""What `falsify` says about a graph and a table of data."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from recoverable.model.names import listed
from recoverable.show import terminal
from recoverable.show.blocks import Badge, Block, Folded, Gap, Items, Prose, Table, Text, Tone
from recoverable.support.wording import plural

_MOST_LINES = 12
_LEAST_SHOWN = 1e-6
_REST = ", which --all lists"


@dataclass(frozen=True)
class Finding:
    """The test of `left` ⟂ `right` | `given`, in the rows where the indicators `seen` are false.

    `reweighted` holds the indicators whose selection of rows was undone first. `rows` counts the
    rows that bear on the test; with none, `p` is None. `adjusted` allows for all the tests run.
    A test `in_classes` has conditions that were cut, which the graph does not vouch for, so it
    rejects nothing. The `method` is "exact" or "residuals", and the latter has a `pattern`: how
    the strongest sign of dependence shows.
    """

    statement: str
    left: str
    right: str
    given: tuple[str, ...]
    seen: tuple[str, ...]
    reweighted: tuple[str, ...]
    in_classes: bool
    rows: int
    p: float | None
    adjusted: float | None
    rejected: bool
    method: str
    pattern: str | None
    against_population: bool

    def __str__(self) -> str:
        reweighted = f" (reweighted for {listed(self.reweighted)})" * bool(self.reweighted)
        population = " (against the population table)" * self.against_population
        return self.statement + reweighted + population + " (within classes)" * self.in_classes


@dataclass(frozen=True)
class Untested:
    """An independence that the graph implies. With `untestable`, no data could contradict it."""

    statement: str
    untestable: bool
    reason: str

    def __str__(self) -> str:
        return f"{self.statement}: {self.reason}"


@dataclass(frozen=True, repr=False)
class Falsification:
    """`findings` come with the smallest p first."""

    level: float
    rows: int
    findings: tuple[Finding, ...]
    untested: tuple[Untested, ...]
    notes: tuple[str, ...] = ()

    @property
    def rejected(self) -> bool:
        return any(finding.rejected for finding in self.findings)

    @property
    def summary(self) -> str:
        run = sum(finding.p is not None for finding in self.findings)
        if failed := sum(finding.rejected for finding in self.findings):
            share = f"{failed:,} of {plural(run, 'test')} {'fails' if failed == 1 else 'fail'}"
            return f"The data contradict the graph: {share} at level {self.level:g}."
        if any(f.in_classes and (f.adjusted or 1) <= self.level for f in self.findings):
            return (
                "The graph fails only within the classes of --cut: either an edge is left out or "
                "the classes are too wide. An estimate that adjusts by these classes may be biased."
            )
        if run:
            return (
                f"The data do not contradict the graph in {plural(run, 'test')} at level "
                f"{self.level:g}. That does not show that it is right."
            )
        if self.findings:
            return "Nothing was tested: the rows are too few for any of the graph's implications."
        return "Nothing was tested: the graph implies no independence that these tests can try."

    def blocks(self, everything: bool = False) -> Iterator[Block]:
        """Yield the summary, the tests and what was not tested. `everything` cuts no list short."""
        most = None if everything else _MOST_LINES
        yield Prose(self.summary, Tone.BAD if self.rejected else Tone.PLAIN)
        if rows := [_row(finding) for finding in self.findings if finding.p is not None]:
            shown = most and max(most, sum(finding.rejected for finding in self.findings))
            header = ["", "p", "adjusted", "rows", "independence"]
            yield Table(header, rows, right={1, 2, 3}, most=shown, rest=_REST)
        unseen = [each.statement for each in self.untested if each.untestable]
        for heading, group in (
            ("Too few rows, or too little variation, to test", self._sparse),
            ("No data can test these by themselves: they are about values that nobody saw", unseen),
            ("No test is known for these", [u for u in self.untested if not u.untestable]),
        ):
            if group:
                items = Items(map(str, group), most=most, rest=_REST)
                yield Folded(heading, [items], is_open=len(group) <= _MOST_LINES // 2)
        yield Gap()
        yield from (Prose(f"Note: {note}", Tone.MUTED) for note in self.notes)

    def to_dict(self) -> dict[str, Any]:
        """Return the tests as the command's JSON."""
        return {
            "rejected": self.rejected,
            "level": self.level,
            "rows": self.rows,
            "summary": self.summary,
            "tests": [_plain(finding) for finding in self.findings],
            "untested": [_plain(each) for each in self.untested],
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        return terminal.to_text(self.blocks())

    def _repr_html_(self) -> str:
        from recoverable.show.html import fragment

        return fragment(self.blocks())

    @property
    def _sparse(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.p is None]


def _row(finding: Finding) -> list[Text]:
    mark = Badge("FAILS", Tone.BAD) if finding.rejected else ""
    pattern = f": {finding.pattern}" if finding.rejected and finding.pattern else ""
    return [mark, _p(finding.p), _p(finding.adjusted), f"{finding.rows:,}", f"{finding}{pattern}"]


def _p(p: float | None) -> str:
    """A large-sample test is not to be trusted further out."""
    return f"{p:.2g}" if (p or 0) >= _LEAST_SHOWN else f"<{_LEAST_SHOWN:g}"


def _plain(record: Finding | Untested) -> dict[str, Any]:
    return {key: list(v) if isinstance(v, tuple) else v for key, v in vars(record).items()}
