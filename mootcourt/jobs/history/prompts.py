"""`court.prompts`: stored prompt versions, from Python. A `ref` is NAME, NAME@3 or NAME@ALIAS."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from mootcourt.data.write import Destination, check_destination, check_output, replacing
from mootcourt.errors import InputError
from mootcourt.jobs.history.complete_judge import completed, from_file, likeliest_parent
from mootcourt.jobs.history.prompt_files import ENDINGS, file_content, pretty
from mootcourt.jobs.history.reviews import review_table
from mootcourt.jobs.history.trajectory_chart import check_chart, draw_trajectory
from mootcourt.jobs.report import Report
from mootcourt.prompts.judges import BUILTIN_JUDGES, judge_from_rules
from mootcourt.records import PromptVersion
from mootcourt.specs.columns import FileSpec
from mootcourt.specs.text_files import reading_for_job
from mootcourt.storage import changes, lineage
from mootcourt.storage.history import (
    BEST,
    add_version,
    check_name,
    delete_alias,
    delete_name,
    find_current,
    note_measurement,
    resolve_version,
    set_alias,
)
from mootcourt.storage.store import Store

if TYPE_CHECKING:
    from pandas import DataFrame

    from mootcourt.jobs.history.plain_request import PlainRequest

_FLIP_COLUMNS = ("effect", "label", "old", "new", "id", "prompt", "response", "rival", "run", "part", "position")


class PromptHistory:
    def __init__(self, store: Store) -> None:
        self._store = store

    def list(self) -> "DataFrame":
        return _frame(lineage.list_names(self._store))

    def log(self, name: str) -> "DataFrame":
        """Every version, oldest first, with its parent, edit, evidence and validation accuracy."""
        return _frame(lineage.version_log(self._store, name))

    def show(self, ref: str) -> lineage.Described:
        return lineage.describe_version(self._store, ref)

    def diff(self, old: str, new: str) -> "DataFrame":
        """Each rule, as kept, added, dropped or reworded. `attrs["settings"]` holds any other change."""
        found = changes.diff(self._store, old, new)
        frame = _frame(found["rules"], ("change", "old", "new"))
        frame.attrs["settings"] = found["settings"]
        return frame

    def flipped(self, old: str, new: str) -> "DataFrame":
        """The stored rows on which the two versions' verdicts differ."""
        return _frame(changes.diff(self._store, old, new)["flipped"], _FLIP_COLUMNS)

    def blame(self, ref: str) -> "DataFrame":
        """Each rule with its version, its round and the mistakes that caused it."""
        return _frame(lineage.blame(self._store, ref))

    def trajectory(self, name: str) -> "DataFrame":
        """The rounds of the name's latest optimisation."""
        return _frame(lineage.trajectory(self._store, name))

    def chart(self, name: str, out: Destination) -> None:
        check_chart(out, self._store.path)
        draw_trajectory(resolve_version(self._store, name).name, lineage.trajectory(self._store, name), out)

    def bank(self, name: str) -> "DataFrame":
        """The confirmed attacks of the name's optimisations, as labelled rows."""
        return self._bank(name).frame()

    def export_bank(self, name: str, out: Destination) -> int:
        """Returns the number of rows."""
        check_output(out, self._store.path)
        bank = self._bank(name)
        bank.write(out)
        return bank["rows"]

    def promote(self, ref: str, alias: str = BEST) -> PromptVersion:
        """Point an alias at a version. Promoting an older one is the rollback."""
        set_alias(self._store, version := resolve_version(self._store, ref), alias)
        return version

    def export(self, ref: str, out: Destination, run: str | None = None) -> PromptVersion:
        """Write a judge whole as .json, or its words as .md or .toml. `run` gives the method, threshold and model."""
        return self.exported(ref, out, run)[0]

    def exported(self, ref: str, out: Destination, run: str | None = None) -> tuple[PromptVersion, str | None]:
        """As `export`, and also the run that the method, threshold and model came from."""
        is_unused = ref in BUILTIN_JUDGES and not find_current(self._store, ref)
        judge = BUILTIN_JUDGES[ref] if is_unused else resolve_version(self._store, ref)
        version, measured_in = completed(self._store, judge, run)
        self._write(file_content(version, self._ending(out, ENDINGS)), out)
        return version, measured_in

    def messages(self, ref: str, out: Destination | None = None, show: Sequence[str] = ()) -> "PlainRequest":
        """The exact messages and JSON schema of the judge's ruling, with {{prompt}} and the like for a row's texts."""
        from mootcourt.jobs.history.plain_request import plain_request
        from mootcourt.jobs.judging.plan import find_judge

        request = plain_request(find_judge(self._store, ref, "REF"), show)
        if out is not None:
            self._ending(out, (".json",))
            self._write(pretty(request), out)
        return request

    def delete(self, ref: str) -> None:
        """An alias, as NAME@ALIAS, or a whole name."""
        name = resolve_version(self._store, ref).name
        if ref == name:
            delete_name(self._store, name)
        else:
            delete_alias(self._store, name, ref.rpartition("@")[2])

    def import_(
        self,
        source: Destination | Sequence[str],
        name: str | None = None,
        reason: str | None = None,
        encoding: str | None = None,
    ) -> PromptVersion:
        """Store a file, or a list of rules, as the name's next version. The bare name moves only if promoted."""
        if isinstance(source, str | PathLike):
            with reading_for_job(FileSpec.build({"encoding": encoding}).encoding):
                (read, exported), shown = from_file(self._store, path := Path(source).expanduser()), path.name
        else:
            read, exported, shown = judge_from_rules(source), None, "a list"
        current = find_current(self._store, name := check_name("-".join(read.name.split()) if name is None else name))
        if current and current.kind != read.kind:
            raise InputError(
                f"{current.ref} is a {current.kind}, and {shown} holds a {read.kind}. Pass another --name."
            )
        origin = {"reason": f"imported from {shown}" + (f": {reason}" if reason else "")}
        parent = exported or likeliest_parent(self._store, replace(read, name=name))
        version = add_version(self._store, replace(read, name=name), origin, parent=parent.ref if parent else None)
        if version.method or version.threshold is not None:
            note_measurement(self._store, version)
        set_alias(self._store, current or version, BEST)
        return version

    def _ending(self, out: Destination, endings: Sequence[str]) -> str:
        """That of a file that can be written. Standard output takes the first."""
        if out == "-":
            return endings[0]
        check_destination(out, self._store.path)
        if (ending := Path(out).suffix.lower()) not in endings:
            raise InputError(f"Cannot tell a format from the name {out}. End it in {', '.join(endings)}.")
        return ending

    def _write(self, content: bytes, out: Destination) -> None:
        with nullcontext(sys.stdout.buffer) if out == "-" else replacing(out) as file:
            file.write(content)

    def _bank(self, name: str) -> Report:
        run_ids = lineage.optimize_runs(self._store, resolve_version(self._store, name).name)
        attacks = lineage.banked_attacks(self._store, run_ids)
        if not attacks:
            raise InputError(f"No stored run of '{name}' has a confirmed attack.")
        columns, rows = review_table([attack.case for attack in attacks])
        facts = ("flaw", "kind", "round", "fooled")
        rows = [row | {fact: getattr(each, fact) for fact in facts} for row, each in zip(rows, attacks, strict=True)]
        return Report({"rows": len(rows)}, [*columns, *facts], lambda: rows)


def _frame(rows: Sequence[Mapping[str, object]], columns: tuple[str, ...] | None = None) -> "DataFrame":
    from pandas import DataFrame

    return DataFrame([*rows], columns=columns)
