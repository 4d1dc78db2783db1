"""`moot draft`."""

from collections.abc import Mapping

from mootcourt.formats import percent
from mootcourt.readouts.optimize import quoted_row
from mootcourt.readouts.parts import Fact, Readout, section
from mootcourt.storage.optimization import FailureKind, read_first_draft

EXAMPLES_SHOWN = 2


def readout(summary: Mapping[str, object]) -> Readout:
    if (found := read_first_draft(summary)) is None:
        return Readout([section("")])
    reviewed = f", and {found.reviewed:,} that have a label or a note" if found.reviewed else ""
    rows = [
        Fact("Rows", f"{found.rows:,} sampled{reviewed}"),
        Fact(
            "Failures",
            "the kinds below, as the model counts them; nobody has checked" if found.failures else "none was found",
        ),
    ]
    name = f"--judge {found.name} means {found.best}"
    judge = [
        Fact("Task", found.task),
        Fact("Question", found.question),
        *(Fact(f"Rule {number}", rule) for number, rule in enumerate(found.rules, 1)),
        Fact("Judge", name + ("." if found.best == found.judge else f", until `moot prompts promote {found.judge}`.")),
        Fact("Next", f"`moot label --judge {found.judge}`, review rows in `moot ui`, then `moot optimize --reviews`."),
    ]
    return Readout(
        [section("", rows), *(section(each.name, _facts(each)) for each in found.failures), section(found.judge, judge)]
    )


def _facts(kind: FailureKind) -> list[Fact]:
    examples = (Fact("Example", quoted_row(each)) for each in kind.examples[:EXAMPLES_SHOWN])
    return [Fact("Share", percent(kind.share, kind.share_interval)), Fact("Failure", kind.description), *examples]
