"""Working out which column plays which role, and so what shape a table has."""

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from enum import Enum, auto
from itertools import islice
from shlex import quote

from mootcourt.data.cells import from_text, is_blank, to_text
from mootcourt.data.labels import is_missing
from mootcourt.data.limits import RowProblem
from mootcourt.data.messages import spelled_turns_of
from mootcourt.data.names import RANKS, TURN_RANKS, likeliest, listing, name_key, quoted
from mootcourt.data.needs import CONVERSATION, TEXTS, needed_columns
from mootcourt.data.table import Column, Row, Table, cell, each_row
from mootcourt.errors import InputError
from mootcourt.scales import NotOnScale, Scale
from mootcourt.scales.binary import BINARY
from mootcourt.scales.gold import criteria_of
from mootcourt.scales.words import number_of
from mootcourt.specs.columns import ColumnSpec

ROLES = [role for role in RANKS if role not in ("first", "second", "task", "trajectory")]
LABEL = "label"
_SIDES = {"responsea": "response", "responseb": "rival"}
_ROWS_SEEN = 20
_LABELS_SEEN = 1000
_ANY = "NAME"
_SHARING = ("id", "group")
_MOST_CLASSES, _ROWS_A_CLASS = 30, 3
_LIKE_CLASSES = re.compile("type|categor|class|kind|fail|error|issue|verdict|result|outcome|grade", re.IGNORECASE)
_NUMBERED = re.compile(r"(response|output|answer|completion)(\d+|[a-h])")


def is_role(name: str) -> bool:
    return name in TURN_RANKS or _SIDES.get(name_key(name), name_key(name)) in ROLES


class Kind(Enum):
    SINGLE = auto()  # a response column
    CONVERSATION = auto()  # the response is the last turn
    PAIR = auto()  # two responses, and perhaps a winner
    PREFERENCE = auto()  # chosen and rejected, one or several of each
    LIST = auto()  # a list or mapping of responses
    NUMBERED = auto()  # response_1, response_2, response_3 and so on
    PROMPT = auto()  # no response yet


class Layout:
    """`kind` is the table's shape, and `columns` holds the roles that were found.

    `criteria` holds each criterion's gold column, and `labellers` each labeller's, by criterion or under "label".
    """

    def __init__(
        self, table: Table, spec: ColumnSpec, needs: Sequence[str] = (), *, grouped: bool = False, scale: Scale = BINARY
    ) -> None:
        self.table = table
        self._criteria = [part.name for part in criteria_of(scale)]
        self.criteria: dict[str, Column] = {}
        self._keys = {column: name_key(column) for column in table.columns}
        self.mapped = self._resolve(spec)
        self.columns: dict[str, Column] = {role: column for role, column in self.mapped.items() if column}
        self.numbered: list[str] = []
        self.kind = self._find_responses()
        self._find_prompt()
        self._find_tools()
        self.whole = spec.scoped_for(needs).scope == CONVERSATION
        if self.whole and self.kind is Kind.PROMPT and self._holds_turns(self.columns.get("prompt")):
            self.kind, self.columns["messages"] = Kind.CONVERSATION, self.columns.pop("prompt")
        self._find_criteria(spec)
        for role in ("context", "reference", "note", "name" if grouped else "id"):
            self._find(role)
        self._find_group(strict=grouped)
        self._find_nested("reference", "reward_model.ground_truth")  # verl
        asked = grouped or (LABEL in needs and not self.criteria) or spec.label_threshold is not None
        self._find_gold(scores_wanted=asked)
        self.labellers = self._find_labellers(spec)
        if not (scale.gates or self.is_pair or grouped or (len(self._criteria) == 1 and not self.criteria)):
            for role in ("label", "score"):  # this judge has no use for them
                self.columns.pop(role, None)
        if self.gold_columns():
            self._find("labeller")
        self.shown = self._find_shown(spec, needed_columns(needs))
        for role in needs:
            if role in TEXTS and role not in self.columns:
                raise self.lacks(role)
        if "context" in needs and len(table) > 1 and not any(each_row(table, self._has_context)):
            raise InputError(f"{table.name}: the context is empty in every row, and this judge needs one.")

    @property
    def is_pair(self) -> bool:
        return self.kind in (Kind.PAIR, Kind.PREFERENCE)

    def gold_columns(self) -> list[Column]:
        own = [self.columns[role] for role in ("label", "score") if role in self.columns]
        others = [column for columns in self.labellers.values() for column in columns.values()]
        return [*own, *self.criteria.values(), *others]

    def has_gold_for(self, criterion: str) -> bool:
        return criterion in self.criteria or criterion in self.labellers

    def gold_name(self, name: str) -> str:
        """The column of a criterion's gold, or of the label."""
        return ".".join(self.criteria.get(name) or self.columns.get("label") or self.columns.get("score") or [name])

    def lacks(self, role: str) -> InputError:
        """It names the prompt too if that is missing, so that one more try is enough."""
        if role == LABEL and len(self._criteria) > 1:
            return InputError(
                f"{self.table.name} has no gold for {listing(self._criteria)}. Its columns are "
                f"{listing(self.table.columns)}. Say which to use with --column CRITERION=NAME"
            )
        no_prompt = role == "response" and not self.columns.keys() & {"prompt", "messages", "context"}
        roles = ["prompt", role] if no_prompt else [role]
        unused = self.unused()
        guesses = {each: self._likely_gold(unused) if each == LABEL else likeliest(each, unused) for each in roles}
        options = (f"--column {quote(f'{each}={guess or _ANY}')}" for each, guess in guesses.items())
        pairs = " (for pairs, also --column rival=NAME)" if role == "response" else ""
        return InputError(
            f"{self.table.name} has no {' or '.join(roles)} column. Its columns are {listing(self.table.columns)}. "
            f"Say which to use, as in {' '.join(options)}{pairs}, or say it once under [column] in moot.toml."
        )

    def unused(self) -> list[str]:
        """The user's columns that have no role."""
        read = (*self.columns.values(), *self.shown.values(), *self.gold_columns())
        used = {*(column[0] for column in read), *self.numbered}
        return [column for column in self.table.columns if column not in used and not column.startswith("moot_")]

    def describe(self, besides: Collection[str] = ()) -> str | None:
        """A notice of the columns that are ignored, since the judge may need one of them."""
        if not (unused := [column for column in self.unused() if column not in besides]):
            return None
        notice = f"Ignoring the column{'s' * (len(unused) > 1)} {listing(unused, 12)}."
        hints = []
        lacks_gold = not self.gold_columns() and LABEL not in self.mapped
        if lacks_gold and (gold := self._likely_gold(unused) or likeliest("score", unused)):
            hints.append(f"If {quoted(gold)} holds gold labels, add --column {quote(f'label={gold}')}.")
        if "note" not in self.columns and (note := likeliest("note", unused)):
            hints.append(f"If {quoted(note)} says why a label was given, add --column {quote(f'note={note}')}.")
        if hints:
            return " ".join([notice, *hints, "To show the judge a column that is not gold, add --show COLUMN."])
        if len(unused) == 1:
            return f"{notice} To show it to the judge, add --show {quote(unused[0])}."
        return f"{notice} To show one to the judge, add --show COLUMN."

    def _likely_gold(self, columns: list[str]) -> str | None:
        """By its name, or else by cells that all read as good or bad. Words go before 0 and 1, which may be a count."""
        if named := likeliest(LABEL, columns):
            return named
        marks: dict[str, set[str]] = {column: set() for column in columns}
        in_words = set[str]()
        for row in islice(self.table.rows(), _LABELS_SEEN):
            for column in [column for column in marks if not is_missing(row.get(column))]:
                try:
                    marks[column].add(BINARY.parts[0].read(row[column]))
                except NotOnScale:
                    del marks[column]
                if number_of(row[column]) is None:
                    in_words.add(column)
        found = [column for column, seen in marks.items() if len(seen) > 1]
        return max(found, key=in_words.__contains__, default=None) or self._likely_classes(columns)

    def _likely_classes(self, columns: list[str]) -> str | None:
        """A column that repeats a few words, and is named as if they were findings."""
        head = list(islice(self.table.rows(), _LABELS_SEEN))
        for column in filter(_LIKE_CLASSES.search, columns):
            given = [to_text(row[column]) for row in head if not is_blank(row.get(column))]
            if 1 < len(set(given)) <= min(_MOST_CLASSES, len(given) / _ROWS_A_CLASS):
                return column
        return None

    def _has_context(self, row: Row) -> bool:
        return not is_blank(context := cell(row, self.columns["context"])) and context != []

    def _resolve(self, spec: ColumnSpec) -> dict[str, Column | None]:
        mapped: dict[str, Column | None] = {}
        for written, name in spec.column.items():
            if written in TURN_RANKS or written in self._criteria:  # these are looked for elsewhere
                continue
            if (role := _SIDES.get(name_key(written), name_key(written))) not in ROLES:
                if not (spec.insists_on(written) or get_close_matches(written, ROLES, cutoff=0.8)):
                    continue  # a default, for a criterion of another judge
                roles = ", ".join([*self._criteria, *ROLES, *TURN_RANKS])
                raise InputError(f"--column: {quoted(written)} is not a role. The roles are {roles}.")
            if not name:
                if spec.for_main_file:
                    mapped[role] = None
            elif spec.insists_on(written) or self.table.find(name):
                mapped[role] = self.table.require(name)
        return mapped

    def _candidates(self, role: str) -> list[str]:
        if role in self.mapped:
            return []
        # Rows may be named or grouped by a column that also has another role.
        taken = {column[0] for other, column in self.columns.items() if len(column) == 1 and other not in _SHARING}
        taken |= {column[0] for column in self.criteria.values() if len(column) == 1}
        for rank in RANKS[role]:
            if found := [column for column, name in self._keys.items() if name in rank and column not in taken]:
                return [role] if role in found else found
        return []

    def _find(self, role: str, *, named_like: str | None = None) -> bool:
        if role not in self.columns and (found := self._candidates(named_like or role)):
            if len(found) > 1 and role not in ("note", "name", "id", "labeller"):
                raise self._ambiguous(role, found)
            self.columns[role] = (found[0],)
        return role in self.columns

    def _find_group(self, *, strict: bool) -> None:
        """`strict` is for responses that are compared, which must share their prompt. Otherwise any kinship counts."""
        if strict:
            self._find("group")
        elif "run_type" in self._keys:  # LangSmith, whose session_id is the whole project
            for name in ("group", "thread_id", "metadata.thread_id", "extra.metadata.thread_id"):
                self._find_nested("group", name)
        elif "group" not in self.mapped and (found := self._candidates("group") or self._candidates("task")):
            self.columns["group"] = (found[0],)

    def _find_tools(self) -> None:
        """Beside plain text, a column of this name may be anything."""
        texts = (self.columns.get(role) for role in ("prompt", "messages", "response", "rival", "chosen"))
        if any(map(self._holds_turns, texts)):
            self._find("tools")
            self._find_nested("tools", "extra.invocation_params.tools")  # LangSmith
            if name_key(self.columns.get("prompt", ("",))[0]) == "input":  # the Responses API
                self._find_nested("system", "instructions")

    def _holds_turns(self, column: Column | None) -> bool:
        """Judged by the first rows that have the column."""
        cells = (cell(row, column) for row in islice(self.table.rows(), _ROWS_SEEN if column else 0))
        try:
            return any(spelled_turns_of(value) for value in cells if not is_blank(value))
        except RowProblem:  # reported with its place when the row is read
            return True

    def _find_criteria(self, spec: ColumnSpec) -> None:
        for name in self._criteria:
            given = spec.column.get(name)
            if given and (spec.insists_on(name) or self.table.find(given)):
                self.criteria[name] = self.table.require(given)
            elif given != "" or not spec.for_main_file:
                column = self.table.find(name)
                # A criterion such as "context" or "answer" may share its name with a column of text.
                is_text = any(name_key(name) in rank for role in ("context", "reference") for rank in RANKS[role])
                if column and column not in self.columns.values() and not is_text:
                    self.criteria[name] = column

    def _find_labellers(self, spec: ColumnSpec) -> dict[str, dict[str, Column]]:
        """The labeller `ann` has the column of that name or, for a criterion, `ann.tone`, `ann_tone` or `tone_ann`."""
        found: dict[str, dict[str, Column]] = {}
        for labeller in spec.labeller:
            own = {
                name: column
                for name in self._criteria
                if (column := self.table.find(f"{labeller}.{name}") or self.table.find(f"{name}.{labeller}"))
            }
            if not own and (spec.insists_on("labeller") or self.table.find(labeller)):
                is_for = self._criteria[0] if len(self._criteria) == 1 and self.criteria else LABEL
                own = {is_for: self.table.require(labeller)}
            for name, column in own.items():
                found.setdefault(name, {})[labeller] = column
        return found

    def _find_shown(self, spec: ColumnSpec, needed: list[str]) -> dict[str, Column]:
        if absent := [name for name in needed if spec.for_main_file and not self.table.find(name)]:
            raise InputError(f"This judge reads the column {listing(absent)}, which {self.table.name} does not have.")
        wanted = (
            name
            for name in (*needed, *spec.show)
            if (name in spec.show and spec.insists_on("show")) or self.table.find(name)
        )
        shown = {".".join(column): column for column in map(self.table.require, wanted)}
        for name, column in shown.items():
            if any(gold[: len(column)] == column for gold in self.gold_columns()):
                raise InputError(
                    f"--show: {quoted(name)} holds the gold, which would give the judge the answer. "
                    "If it is not gold, turn its role off, as in --column label="
                )
        return shown

    def _find_nested(self, role: str, name: str) -> None:
        if role not in self.columns and role not in self.mapped and (column := self.table.find(name)):
            self.columns[role] = column

    def _ambiguous(self, role: str, found: list[str]) -> InputError:
        return InputError(
            f"{self.table.name}: the {role} could be in any of {listing(found)}. Its columns are "
            f"{listing(self.table.columns)}. Say which, as in --column {quote(f'{role}={found[0]}')}"
        )

    def _find_responses(self) -> Kind:
        given = set(self.columns)
        if given & {"chosen", "rejected"}:
            return self._both("chosen", "rejected", Kind.PREFERENCE)
        if "rival" in given or self._candidates("rival"):
            return self._both("response", "rival", Kind.PAIR)
        for role, kind in (("response", Kind.SINGLE), ("responses", Kind.LIST)):
            if role in given:
                return kind
        if "messages" not in given and (compared := self._find_compared()):
            return compared
        if self._candidates("responses") != ["responses"] and self._find("response"):
            return Kind.SINGLE
        if self._find("responses"):
            if self._keys.get(self.columns["responses"][0]) == "outputs" and self._is_one_output():
                self.columns["response"] = self.columns.pop("responses")
                return Kind.SINGLE
            return Kind.LIST
        return Kind.CONVERSATION if self._find_messages() else Kind.PROMPT

    def _find_messages(self) -> bool:
        if not self._find("messages") and "messages" not in self.mapped:
            held = [(name,) for name in self._candidates("trajectory") if self._holds_turns((name,))]
            self.columns.update(zip(["messages"], held, strict=False))
        return "messages" in self.columns

    def _is_one_output(self) -> bool:
        """LangSmith's `outputs` is an object that holds messages, not a list of responses."""
        cells = (from_text(cell(row, self.columns["responses"])) for row in islice(self.table.rows(), _ROWS_SEEN))
        return any(isinstance(value, dict) for value in cells) and self._holds_turns(self.columns["responses"])

    def _find_compared(self) -> Kind | None:
        """The shapes that set responses side by side in columns."""
        single = [column for column in self._candidates("response") if name_key(column) == "response"]
        numbered = [column for column, name in self._keys.items() if _NUMBERED.fullmatch(name)]
        preference = self._candidates("chosen") and self._candidates("rejected")
        pair = self._candidates("first") and self._candidates("second")
        if single and (preference or pair):
            others = self._candidates("chosen") + self._candidates("rejected") if preference else numbered
            raise self._ambiguous("response", single + others)
        if preference:
            return self._both("chosen", "rejected", Kind.PREFERENCE)
        if pair and len(numbered) <= 2:
            self._find("response", named_like="first")
            self._find("rival", named_like="second")
            return Kind.PAIR
        if len(numbered) >= 2 and not single:
            self.numbered = numbered
            return Kind.NUMBERED
        return None

    def _both(self, one: str, other: str, kind: Kind) -> Kind:
        for role in (one, other):
            if not self._find(role):
                raise self.lacks(role)
        return kind

    def _find_prompt(self) -> None:
        if self.kind is not Kind.CONVERSATION and not self._find("prompt"):
            self._find_messages()
        alpaca = name_key(self.columns.get("prompt", ("",))[0]) == "instruction"
        if alpaca and (column := self.table.find("input")) and column not in self.columns.values():
            self.columns["input"] = column
        self._find("history")
        # Elsewhere a `system` column tends to name the system that wrote the response.
        if not self._find("system") and (alpaca or "messages" in self.columns or self.kind is Kind.PREFERENCE):
            self._find_nested("system", "system")

    def _find_gold(self, *, scores_wanted: bool) -> None:
        if self.kind is Kind.PREFERENCE:
            self._find_nested("score_chosen", "score_chosen")
            self._find_nested("score_rejected", "score_rejected")
        elif "score" not in self.columns and not self._find("label") and scores_wanted and self.kind is not Kind.PAIR:
            self._find("score")
        self.scores_wanted = scores_wanted
