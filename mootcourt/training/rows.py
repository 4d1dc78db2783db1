"""Choosing the rows to train on: their labels, what must be left out, and what is kept back."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from mootcourt.data.cases import load_cases
from mootcourt.data.groups import load_groups
from mootcourt.data.labels import read_labels
from mootcourt.data.leaks import Seen, fingerprint
from mootcourt.data.training_rows import policy_turns
from mootcourt.data.turns import as_reply
from mootcourt.errors import InputError
from mootcourt.jobs.judging.run_rows import rows_of_run
from mootcourt.records import Case, Group, Rows, content_hash
from mootcourt.specs.base import Source
from mootcourt.specs.train import TrainSpec
from mootcourt.storage.store import Store
from mootcourt.training.summary import RowCounts

VERDICT_COLUMN = "moot_verdict"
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


def labelled_cases(store: Store, data: Source, spec: TrainSpec) -> tuple[list[Case], bool]:
    """The cases of a file or a labelling run, and whether a judge has been over them.

    A gold label stands; any other row takes the judge's verdict, and has no label where the judge failed.
    """
    file = load_cases(rows_of_run(store, data) or data, spec, keep_rows=True)
    cases = list(map(as_reply, file))
    if file.table.find("moot_label"):  # final labels, reviews among them
        labels = read_labels(file.table, "moot_label", spec, pair=file.is_pair)
        return [replace(case, label=label) for case, label in zip(cases, labels, strict=True)], True
    if file.table.find(VERDICT_COLUMN) is None:
        return cases, bool(file.labelled)
    decisions = read_labels(file.table, VERDICT_COLUMN, spec, pair=file.is_pair)
    return [replace(case, label=case.label or verdict) for case, verdict in zip(cases, decisions, strict=True)], True


def evaluation_groups(source: Source, spec: TrainSpec, needs: Sequence[str] = ()) -> list[Group]:
    """Any file that has prompts, with or without responses."""
    return [] if source is None else list(load_groups(source, spec.for_other_files(), needs=needs, allow_empty=True))


def shares_a_response(evaluation: Iterable[Case | Group]) -> Callable[[Case], bool]:
    """What would flatter a judge. Where the evaluation set has only a prompt, the prompt counts."""
    rows = list(evaluation)
    seen = Seen([*rows, *(replace(row, prompt=policy_turns(row), context=None) for row in rows if row.context)])
    bare = shares_a_prompt(row for row in rows if isinstance(row, Group) and not row.responses)
    return lambda case: case in seen or bare(case)


def shares_a_prompt(evaluation: Iterable[Case | Group]) -> Callable[[Case | Group], bool]:
    """What would flatter a policy."""
    keys = set(map(prompt_key, evaluation))
    return lambda row: bool(keys) and prompt_key(row) in keys
