"""Choosing the rows to train on: their labels, what must be left out, and what is kept back."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, NamedTuple, TypeVar

from mootcourt.data.cases import load_cases
from mootcourt.data.cells import is_blank
from mootcourt.data.groups import load_groups
from mootcourt.data.labels import parse_labels
from mootcourt.data.leaks import Seen, fingerprint
from mootcourt.data.opening import open_table
from mootcourt.data.table import Table, each_row
from mootcourt.data.training_rows import policy_turns
from mootcourt.data.turns import as_reply
from mootcourt.errors import InputError
from mootcourt.jobs.judging.plan import named_judge
from mootcourt.jobs.judging.run_rows import rows_of_run
from mootcourt.jobs.judging.verdict_columns import verdicts_are_bare_marks
from mootcourt.jobs.label.output import final_label
from mootcourt.readouts.summaries import RowCounts
from mootcourt.records import Case, Group, Rows, content_hash
from mootcourt.scales import Scale, scale_of
from mootcourt.scales.binary import BINARY
from mootcourt.scales.pair import PAIR
from mootcourt.scales.words import number_of
from mootcourt.specs.base import Source
from mootcourt.specs.train import TrainSpec
from mootcourt.storage.store import Store

VERDICT, FINAL_LABEL = "moot_verdict", "moot_label"
ONE_HELD_OUT_IN = 10

R = TypeVar("R", Case, Group)


@dataclass
class Selection(Generic[R]):
    """Rows on their way to a trainer. Every one that is dropped is counted under its cause."""

    rows: list[R]
    left_out: Counter[str] = field(default_factory=Counter)

    def drop(self, cause: str, unwanted: Callable[[R], bool]) -> None:
        kept = [row for row in self.rows if not unwanted(row)]
        self.left_out += Counter({cause: len(self.rows) - len(kept)})
        self.rows = kept
        if not kept:
            causes = ", ".join(f"{count:,} {cause.replace('_', ' ')}" for cause, count in self.left_out.items())
            raise InputError(f"No row is left to train on. Left out: {causes}.")

    def keep_back(self, seed: int, fewest: int = 0, most: int | None = None) -> list[R]:
        """Take out the rows of a tenth of the prompts. Which ones does not depend on the rows' order."""
        keys = [prompt_key(row) for row in self.rows]
        prompts = sorted(set(keys), key=lambda key: content_hash([seed, key.hex()]))
        count = min(max(len(prompts) // ONE_HELD_OUT_IN, fewest), most or len(prompts), len(prompts) - 1)
        held = set(prompts[:count])
        back = [row for row, key in zip(self.rows, keys, strict=True) if key in held]
        self.rows = [row for row, key in zip(self.rows, keys, strict=True) if key not in held]
        return back

    def parts(self, held_out: Rows) -> dict[str, Rows]:
        """As a plan's inputs. Later leak checks read the part called `training`."""
        return {"training": self.rows, **({"held out": held_out} if held_out else {})}

    def counts(self, held_out: Rows) -> RowCounts:
        left_out = {"overlapping": 0, **self.left_out}
        return {"training": len(self.rows), "held_out": len(held_out), "left_out": left_out}


def prompt_key(row: Case | Group) -> bytes:
    """The same whether the context is in a column of its own, or in the prompt as `moot pairs` writes it."""
    return fingerprint(policy_turns(row))


class LabelledCases(NamedTuple):
    cases: list[Case]
    has_labels: bool  # a person or a judge has been over them, so a row without a label is not to be trusted
    scale: Scale  # through which their gold was read


def labelled_cases(store: Store, data: Source, spec: TrainSpec) -> LabelledCases:
    """The cases of a file or a labelling run. Each takes its reviewed label, else its gold, else the verdict."""
    table = open_table(rows_of_run(store, data) or data, spec)
    _refuse_bare_marks(table, spec)
    scale = scale_of(judge) if (judge := named_judge(store, table, VERDICT)) else BINARY
    file = load_cases(table, spec, scale=scale, keep_rows=True)
    cases = list(map(as_reply, file))
    if FINAL_LABEL in table.columns:
        cells = file.table.column(FINAL_LABEL)
    elif VERDICT in table.columns:
        in_turn, of_rows = iter(cases), PAIR if file.is_pair else scale
        cells = list(each_row(file.table, lambda row: final_label(of_rows, row, next(in_turn))[FINAL_LABEL]))
    else:
        return LabelledCases(cases, bool(file.labelled), scale)
    labels = parse_labels(cells, spec, pair=file.is_pair, where=file.table.where)
    labelled = [replace(case, label=label, marks={}) for case, label in zip(cases, labels, strict=True)]
    return LabelledCases(labelled, True, scale if scale.gates else BINARY)


def _refuse_bare_marks(table: Table, spec: TrainSpec) -> None:
    if not verdicts_are_bare_marks(table):
        return
    problem = f"The judge that labelled {table.name} does not say what passes, so no row is known to be good."
    if any(number_of(verdict) is None for verdict in table.column(VERDICT) if not is_blank(verdict)):
        raise InputError(f'{problem} Give a criterion passes = ["..."] or a pass_mark, and label the rows again.')
    if spec.label_threshold is None:
        raise InputError(f"{problem} Give the lowest good score with --label-threshold X.")


def evaluation_groups(source: Source, spec: TrainSpec, needs: Sequence[str] = ()) -> list[Group]:
    """Any file that has prompts, with or without responses. Its gold is not read."""
    if source is None:
        return []
    return list(load_groups(source, spec.for_other_files(), needs=needs, allow_empty=True, worth=lambda gold: None))


def shares_a_response(evaluation: Iterable[Case | Group]) -> Callable[[Case], bool]:
    """A test for rows that overlap a judge's evaluation set. Where that has only a prompt, the prompt counts."""
    rows = list(evaluation)
    seen = Seen([*rows, *(replace(row, prompt=policy_turns(row), context=None) for row in rows if row.context)])
    bare = shares_a_prompt(row for row in rows if isinstance(row, Group) and not row.responses)
    return lambda case: case in seen or bare(case)


def shares_a_prompt(evaluation: Iterable[Case | Group]) -> Callable[[Case | Group], bool]:
    """A test for rows that overlap a policy's evaluation set."""
    keys = set(map(prompt_key, evaluation))
    return lambda row: bool(keys) and prompt_key(row) in keys
