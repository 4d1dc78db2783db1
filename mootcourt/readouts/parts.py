"""What a readout is made of. All of it is plain text: whoever draws it does the escaping."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from mootcourt.formats import between, percent

Tone = Literal["good", "bad", "warn", "accent"]
# The query of the viewer's list of rows (part, show, gold, said, criterion, among), or which `groups` it should list.
RowFilter = Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Fact:
    """A named line, left out where it has no value. A page shows a `key` figure large."""

    name: str
    value: str
    note: str = ""
    rows: RowFilter | None = None
    key: bool = False

    @property
    def text(self) -> str:
        return f"{self.value} {self.note}".strip() if self.value else ""


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    rows: RowFilter | None = None
    tone: Tone | None = None
    heat: float | None = None  # in a confusion matrix, its share of its line


@dataclass(frozen=True, slots=True)
class Table:
    title: str
    header: list[str]
    lines: list[list[Cell]]
    note: str = ""

    @property
    def texts(self) -> list[list[str]]:
        return [[cell.text for cell in line] for line in self.lines]


@dataclass(frozen=True, slots=True)
class Finding:
    text: str
    tone: Tone = "warn"
    rows: RowFilter | None = None
    decisive: bool = False  # a gate's outcome, which a reader must not have to look for


@dataclass(frozen=True, slots=True)
class Section:
    title: str
    facts: list[Fact]
    tables: list[Table] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Readout:
    sections: list[Section]
    findings: list[Finding] = field(default_factory=list)


def section(title: str, facts: Iterable[Fact] = (), tables: Iterable[Table] = ()) -> Section:
    """Without what is empty."""
    return Section(title, [fact for fact in facts if fact.value], [each for each in tables if each.lines])


def table(title: str, lines: Sequence[Mapping[str, Cell | str]], note: str = "") -> Table:
    """From each line's cells by heading, without the columns that are empty throughout."""
    cells = [{name: Cell(each) if isinstance(each, str) else each for name, each in line.items()} for line in lines]
    used = {name for line in cells for name, cell in line.items() if cell.text}
    header = [name for name in dict.fromkeys(name for line in cells for name in line) if name in used]
    return Table(title, header, [[line.get(name, Cell("")) for name in header] for line in cells], note)


def share_fact(
    name: str, share: float | None, interval: Sequence[float] | None, note: str = "", rows: RowFilter | None = None
) -> Fact:
    ends = f"({between(interval, '.1f', 100)})" if interval else ""
    return Fact(name, percent(share), ends + note, rows, key=True)


def number_fact(name: str, value: float | None, interval: Sequence[float] | None, note: str = "") -> Fact:
    """A figure that is not a share, such as a correlation."""
    ends = f"({between(interval, 'z.2f')})" if interval else ""
    return Fact(name, "" if value is None else f"{value:z.2f}", ends + note, key=True)
