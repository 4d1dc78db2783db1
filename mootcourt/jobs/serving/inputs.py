"""What a caller gives a judge, read as a file's row is, but with advice that fits a call."""

from collections.abc import Mapping
from contextlib import suppress

from mootcourt.data.cases import CaseFile, load_cases
from mootcourt.data.layout import Kind, Layout
from mootcourt.data.limits import RowProblem
from mootcourt.data.names import RANKS, listing, name_key
from mootcourt.data.needs import TEXTS, needed_columns
from mootcourt.data.row_reader import RowReader
from mootcourt.data.sources import Reading, as_builtin
from mootcourt.data.table import Table
from mootcourt.errors import InputError
from mootcourt.records import Case, Notify, PromptVersion
from mootcourt.scales import scale_of
from mootcourt.specs.columns import ColumnSpec, FileSpec
from mootcourt.specs.lasting import LastingSpec

LONGEST_PLAIN = 100_000  # characters
_PLAIN_COLUMNS = {"prompt", "response", "rival", "context", "reference"}
_SHOWN_ROLES = (*_PLAIN_COLUMNS, "first", "second", "chosen", "rejected", "messages", "tools", "system", "history")
_INCOMPLETE = "Give the judge a `prompt` and a `response`, or a conversation as `messages`."


class InputReader:
    def __init__(self, spec: LastingSpec, judge: PromptVersion, notify: Notify) -> None:
        given = spec.model_fields_set & FileSpec.model_fields.keys()
        self._spec = ColumnSpec(**{name: getattr(spec, name) for name in given})
        self._judge, self._needs, self._scale, self._notify = judge, judge.needs, scale_of(judge), notify
        self._readers: dict[frozenset[str], RowReader] = {}  # for plain rows, by their columns
        named = (*spec.show, *needed_columns(judge.needs), *filter(None, spec.column.values()))
        self._shown_names = {name_key(part) for name in named for part in (name, name.partition(".")[0])}
        self._shown_names.update(*(rank for role in _SHOWN_ROLES for rank in RANKS[role]))

    def case_of(self, row: Mapping[str, object]) -> Case:
        given = {name: value for name, value in row.items() if value is not None}
        plain = frozenset(given) if given.keys() <= _PLAIN_COLUMNS and all(map(_is_plain, given.values())) else None
        if plain in self._readers:
            with suppress(RowProblem):  # the long way explains it
                return self._readers[plain](given).case()
        cases = self._load(given)
        if unused := cases.layout.unused():  # a misspelt `context` would otherwise be left out without a word
            raise InputError(f"The judge would not see {listing(unused)}. To show it, name it in the option `show`.")
        if plain:
            self._readers[plain] = RowReader(cases.layout, self._needs)
        return next(iter(cases))

    def case_in_state(self, state: Mapping[str, object]) -> Case:
        given = {name: value for name, value in state.items() if value is not None}
        cases = self._load({name: value for name, value in given.items() if name_key(name) in self._shown_names})
        read = set(cases.layout.table.columns) - set(cases.layout.unused())
        if ignored := sorted(given.keys() - read - {"verdict", "moot_points"}):
            self._notify(f"The judge does not see {listing(ignored)} of the state. The option `show` would add one.")
        return next(iter(cases))

    def _load(self, given: Mapping[str, object]) -> CaseFile:
        if not given:
            raise InputError(_INCOMPLETE)
        table = Table(Reading("The input", "row", [(1, as_builtin(given))]))
        try:
            cases = load_cases(table, self._spec, needs=self._needs, scale=self._scale, keep_rows=True)
        except InputError:
            self._require_columns(table)
            raise
        if len(cases) != 1:
            raise InputError("Give one response, or a pair, at a time.")
        return cases

    def _require_columns(self, table: Table) -> None:
        """For a file, the advice would be --column, which a caller has no use for."""
        layout = Layout(table, self._spec, [need for need in self._needs if need not in TEXTS], scale=self._scale)
        found, got = layout.columns.keys(), f"It got {listing(table.columns)}."
        if layout.kind is Kind.PROMPT or found.isdisjoint(("prompt", "messages", "context", "chosen")):
            raise InputError(f"{_INCOMPLETE} {got}") from None
        if missing := [need for need in self._needs if need in TEXTS and need not in found]:
            raise InputError(f"The judge {self._judge.ref} needs a `{missing[0]}`. {got}") from None


def _is_plain(value: object) -> bool:
    """Text that spells no messages, so that its row has the layout of any other with these columns."""
    return isinstance(value, str) and len(value) <= LONGEST_PLAIN and not value.lstrip().startswith(("[", "{"))
