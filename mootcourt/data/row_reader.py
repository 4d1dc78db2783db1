"""Reading one row, of any shape, as a prompt with its responses."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from mootcourt.data.cells import from_text, is_blank, is_prose, text_of
from mootcourt.data.gold import Gold
from mootcourt.data.layout import Kind, Layout
from mootcourt.data.limits import RowProblem, check_group_size
from mootcourt.data.messages import content_text, is_reply, is_turn, spelled_turns_of, tools_of, turns_of
from mootcourt.data.names import RANKS, listing, name_key, quoted
from mootcourt.data.table import Row, cell
from mootcourt.data.turns import (
    as_turns,
    is_document,
    last_speaker,
    passages_of,
    simplest,
    split_at_difference,
    split_common_start,
    split_last_reply,
    split_shared,
    transcript_turns,
)
from mootcourt.records import Case, Message, Prompt, Tool, turn_text
from mootcourt.scales.gold import preferred
from mootcourt.scales.words import number_of

_NO_GOLD = Gold(None, {}, {})
_PARTS = ('[{"', "[{'")  # how a list of text blocks begins in a CSV cell


@dataclass(slots=True)
class Entry:
    """What a row says. `gold` is as written: one winner for a pair, or a label or score for each response."""

    prompt: Prompt
    responses: list[str]
    gold: list[object]
    names: list[str] | None = None
    context: str | None = None
    reference: str | None = None
    extra: dict[str, str] = field(default_factory=dict)
    tools: list[Tool] = field(default_factory=list)
    whole: bool = False  # `prompt` is all of a conversation, and its one response is empty

    def case(
        self, gold: Gold = _NO_GOLD, note: str | None = None, own_id: str | None = None, group: str | None = None
    ) -> Case:
        rival = self.responses[1] if len(self.responses) > 1 else None
        texts = (self.prompt, self.responses[0], rival, self.context, self.reference)
        return Case(
            *texts, gold.label, note, own_id, group, gold.marks, gold.labellers, self.extra, self.tools, self.whole
        )


class RowReader:
    def __init__(self, layout: Layout, needs: Sequence[str] = (), *, allow_empty: bool = False) -> None:
        self._layout, self._columns, self._allow_empty = layout, layout.columns, allow_empty
        self._needs = needs
        self._gold = self._columns.get("label") or self._columns.get("score")
        self._read = {
            Kind.SINGLE: self._single,
            Kind.CONVERSATION: self._conversation,
            Kind.PAIR: self._pair,
            Kind.PREFERENCE: self._preference,
            Kind.LIST: self._list,
            Kind.NUMBERED: self._numbered,
            Kind.PROMPT: lambda row: Entry(self._prompt(row), [], []),
        }[layout.kind]

    def __call__(self, row: Row) -> Entry:
        entry = self._read(row)
        if "name" in self._columns and entry.responses and self._layout.kind in (Kind.SINGLE, Kind.CONVERSATION):
            entry.names = [text_of(self._cell(row, "name"))]
        if "context" in self._columns:
            entry.context = passages_of(self._passages(row))
        if "reference" in self._columns:
            reference = self._cell(row, "reference")
            entry.reference = passages_of(_said_in(reference) if is_reply(reference) else reference)
        entry.tools = self._tools(row)
        for name, column in self._layout.shown.items():
            if not is_blank(value := cell(row, column)):
                entry.extra[name] = text_of(value)
        if not entry.prompt or is_blank(entry.prompt):
            if entry.context is None and not entry.extra and not (self._layout.whole and len(entry.responses) > 1):
                raise self._no_prompt()
            entry.prompt = ""  # a summary of a document, or the opening turn of a grounded dialogue
        if "system" in self._columns or "history" in self._columns:
            entry.prompt = simplest(self._earlier_turns(row, as_turns(entry.prompt)))
        if entry.whole:
            entry.prompt = as_turns(entry.prompt)
        if entry.context is None and "context" in self._needs:  # a search that found nothing
            self._present(row, "context")
            entry.context = ""
        if entry.reference is None and "reference" in self._needs:
            raise RowProblem(f"the reference ({self._name('reference')}) is empty, and this judge needs one")
        return entry

    def _tools(self, row: Row) -> list[Tool]:
        """From their own column, or from the request that held the conversation."""
        if "tools" in self._columns:
            return tools_of(self._cell(row, "tools"))
        request = from_text(self._cell(row, "prompt" if "prompt" in self._columns else "messages"))
        return tools_of(request) if isinstance(request, dict) and turns_of(request) else []

    def _passages(self, row: Row) -> object:
        """Retrieved passages, which a CSV cell spells as a list."""
        value = self._cell(row, "context")
        listed = from_text(value)
        are_passages = isinstance(listed, list) and all(isinstance(item, str) or is_document(item) for item in listed)
        return listed if are_passages else value

    def _no_prompt(self) -> Exception:
        if "prompt" in self._columns or "messages" in self._columns:
            column = self._name("prompt" if "prompt" in self._columns else "messages")
            return RowProblem(f"the prompt ({column}) is empty. Fill it in, or delete the row")
        return self._layout.lacks("prompt")

    def _name(self, role: str) -> str:
        return f"column {quoted('.'.join(self._columns[role]))}"

    def _cell(self, row: Row, role: str) -> object:
        return cell(row, self._columns.get(role))

    def _present(self, row: Row, role: str) -> object:
        """An empty response is something to judge. One that is not there at all is a fault in the file."""
        *parents, key = self._columns[role]
        holder = from_text(cell(row, tuple(parents))) if parents else row
        if not isinstance(holder, dict) or key not in holder:
            has = f"only {quoted(row)}" if len(row) == 1 else listing(row) or "nothing"
            raise RowProblem(f"{self._name(role)} is missing. The row has {has}")
        return holder[key]

    def _prompt(self, row: Row) -> Prompt:
        if "prompt" not in self._columns:
            return simplest(self._messages(row)) if "messages" in self._columns else ""
        value = self._cell(row, "prompt")
        if turns := spelled_turns_of(value):
            return simplest(turns)
        text = "" if value == [] else text_of(value)
        if "input" in self._columns and not is_blank(extra := self._cell(row, "input")):
            return "\n".join(filter(None, (text, text_of(extra))))
        return text

    def _messages(self, row: Row) -> list[Message]:
        value = self._present(row, "messages")
        if turns := spelled_turns_of(value) or transcript_turns(value):
            return turns
        if self._layout.kind is not Kind.CONVERSATION and isinstance(value, str):
            return as_turns(text_of(value))
        raise RowProblem(f"{self._name('messages')} must be a list of turns with role and content, not {quoted(value)}")

    def _earlier_turns(self, row: Row, turns: list[Message]) -> list[Message]:
        history = from_text(self._cell(row, "history"))
        if earlier := turns_of(history) or transcript_turns(history):
            turns = earlier + turns
        elif isinstance(history, list) and all(isinstance(pair, (list, tuple)) and len(pair) == 2 for pair in history):
            said = [text for pair in history for text in pair]
            roles = ("user", "assistant")
            turns = [Message(role=roles[at % 2], content=text_of(text)) for at, text in enumerate(said)] + turns
        elif text := passages_of(history):
            turns = as_turns(text) + turns
        system = self._cell(row, "system")
        if is_blank(system) or turns[0]["role"] == "system":
            return turns
        return [
            {"role": "system", "content": content_text(from_text(system) if str(system)[:3] in _PARTS else system)},
            *turns,
        ]

    def _entry(self, row: Row, values: list[object], gold: list[object], *, spelled: bool = False) -> Entry:
        """Responses are text, or conversations that may begin with the prompt."""
        prompt = self._prompt(row)
        values = [from_text(value) if is_reply(value) else value for value in values]
        if prompt and not spelled and not self._layout.whole and all(isinstance(value, str) for value in values):
            return Entry(prompt, [text_of(value) for value in values], gold)
        parse = spelled_turns_of if spelled else turns_of
        sides = [parse(value) or (None if prompt else transcript_turns(value)) for value in values]
        if self._layout.whole and values:
            said = zip(sides, values, strict=True)
            return _whole(
                prompt, [side or [Message(role="assistant", content=text_of(text))] for side, text in said], gold
            )
        if not values or not all(sides):
            texts = [
                split_shared([side])[1][0] if side else text_of(value)
                for side, value in zip(sides, values, strict=True)
            ]
            return Entry(prompt, texts, gold)
        shared, responses = split_shared([side for side in sides if side])
        if prompt and not (shared and shared[0]["role"] in ("system", "user")):
            shared = as_turns(prompt) + shared
        return Entry(simplest(shared), responses, gold)

    def _single(self, row: Row) -> Entry:
        value, prompt = self._present(row, "response"), self._cell(row, "prompt")
        if is_prose(value) and is_prose(prompt) and prompt and "input" not in self._columns and not self._layout.whole:
            return Entry(text_of(prompt), [text_of(value)], [cell(row, self._gold)])
        if isinstance(value, list) and not any(map(is_turn, value)) and "response" not in self._layout.mapped:
            name = ".".join(self._columns["response"])
            raise RowProblem(
                f"{self._name('response')} holds a list. Pass --column responses={name} if each item is a response, "
                f"or --column response={name} to judge the list as one"
            )
        # Only beside a spelled-out conversation is a response that looks like one taken for one.
        spelled = isinstance(value, str) and value.startswith(("[{", "{")) and spelled_turns_of(prompt)
        entry = self._entry(row, [value], [cell(row, self._gold)], spelled=bool(spelled))
        if not entry.whole and isinstance(entry.prompt, list) and _ends_with(entry.prompt, entry.responses[0]):
            entry.prompt = simplest(entry.prompt[:-1])
        return entry

    def _conversation(self, row: Row) -> Entry:
        turns = self._messages(row)
        if self._layout.whole:
            return Entry(turns, [""], [cell(row, self._gold)], whole=True)
        if self._allow_empty and last_speaker(turns) != "assistant":
            return Entry(simplest(turns), [], [])
        turns, response = split_last_reply(turns)
        return Entry(simplest(turns), [response], [cell(row, self._gold)])

    def _pair(self, row: Row) -> Entry:
        values = [self._present(row, "response"), self._present(row, "rival")]
        return self._entry(row, values, [cell(row, self._gold)], spelled="prompt" not in self._columns)

    def alternatives(self, row: Row, role: str) -> list[object]:
        """The chosen, or the rejected, responses of a row. RewardBench 2 has a list of each."""
        value = self._present(row, role)
        if isinstance(value, str) and "numcorrect" in map(name_key, row):
            value = from_text(value)
        if not isinstance(value, list) or any(map(is_turn, value)):
            return [value]
        if not value:
            raise RowProblem(f"{self._name(role)} is an empty list")
        return value

    def _preference(self, row: Row) -> Entry:
        chosen, rejected = self.alternatives(row, "chosen"), self.alternatives(row, "rejected")
        check_group_size(len(chosen) + len(rejected))
        if self._gold:
            winner = cell(row, self._gold)
        else:
            winner = preferred(*(number_of(self._cell(row, role)) for role in ("score_chosen", "score_rejected")))
        entry = self._entry(row, chosen + rejected, [winner], spelled=True)
        if not entry.prompt and not self._columns.keys() & {"prompt", "messages", "context"}:
            entry.prompt, entry.responses = split_common_start(entry.responses)
        return entry

    def listed(self, row: Row) -> list[object] | dict[str, object]:
        value = from_text(self._present(row, "responses"))
        if isinstance(value, dict):  # Parquet gives every row every name
            value = {name: item for name, item in value.items() if item is not None}
        elif isinstance(value, list) and value and all(isinstance(item, tuple) and len(item) == 2 for item in value):
            value = dict(value)  # Arrow's map type
        elif is_blank(value):
            value = []
        elif not isinstance(value, list):
            raise RowProblem(
                f"{self._name('responses')} must be a list of responses, not {quoted(value)}. "
                f"If it is one response, pass --column response={'.'.join(self._columns['responses'])}"
            )
        check_group_size(len(value))
        if not value and not self._allow_empty:
            raise RowProblem(f"{self._name('responses')} holds no response")
        return value

    def _list(self, row: Row) -> Entry:
        listed = self.listed(row)
        items = list(listed.values()) if isinstance(listed, dict) else listed
        gold = self._beside(row, "label" if "label" in self._columns else "score", listed)
        if gold is None:
            roles = ("label", "score") if self._layout.scores_wanted else ("label",)
            gold = [_inner(item, *roles) for item in items]
        entry = self._entry(row, [_response_in(item) for item in items], gold)
        names = list(listed) if isinstance(listed, dict) else [_inner(item, "name") for item in items]
        if None in names and isinstance(given := from_text(self._cell(row, "name")), list) and len(given) == len(items):
            names = given
        entry.names = None if None in names else [text_of(name) for name in names]
        return entry

    def _beside(self, row: Row, role: str, listed: list[object] | dict[str, object]) -> list[object] | None:
        """A column that holds one value for each response."""
        values = from_text(self._cell(row, role))
        if is_blank(values):
            return None
        if isinstance(values, dict) and isinstance(listed, dict):
            return [values.get(name) for name in listed]
        if isinstance(values, list) and len(values) == len(listed):
            return values
        raise RowProblem(
            f"{self._name(role)} must hold one value for each of the {len(listed)} responses, not {quoted(values)}. "
            f"To ignore it, pass --column {role}="
        )

    def _numbered(self, row: Row) -> Entry:
        filled = {name: row[name] for name in self._layout.numbered if not is_blank(row.get(name))}
        check_group_size(len(filled))
        if not filled and not self._allow_empty:
            raise RowProblem(f"there is no response in {listing(self._layout.numbered)}")
        entry = self._entry(row, list(filled.values()), [None] * len(filled))
        entry.names = list(filled)
        return entry


def _whole(prompt: Prompt, sides: list[list[Message]], gold: list[object]) -> Entry:
    """Each side continues the prompt, unless it begins at the beginning itself."""
    opening = as_turns(prompt) if prompt else []
    if len(sides) == 1 and len(sides[0]) == 1 and _ends_with(opening, turn_text(sides[0][0])):
        opening = opening[:-1]
    system = [turn for turn in opening[:1] if turn["role"] == "system"]
    starts = {"system": [], "user": system}
    sides = [starts.get(side[0]["role"], opening) + side for side in sides]
    if len(sides) == 1:
        return Entry(sides[0], [""], gold, whole=True)
    shared, rests = split_at_difference(sides)
    return Entry(simplest(shared), rests, gold)


def _ends_with(turns: list[Message], response: str) -> bool:
    return bool(turns) and turns[-1]["role"] == "assistant" and turn_text(turns[-1]) == response


def _said_in(message: object) -> str:
    return split_shared([spelled_turns_of(message) or []])[1][0]


def _inner(item: object, *roles: str) -> object:
    """A field of a response that is an object, as in UltraFeedback."""
    if isinstance(item, dict):
        fields = {name_key(key): value for key, value in item.items()}
        for role in roles:
            for rank in RANKS[role]:
                if found := next((name for name in fields if name in rank), None):
                    return fields[found]
    return None


def _response_in(item: object) -> object:
    if isinstance(item, list) and not any(map(is_turn, item)):
        raise RowProblem(f"a response must be text or a conversation, not {quoted(item)}")
    if not isinstance(item, dict) or is_turn(item):
        return item
    for value in (_inner(item, "response"), item.get("text"), item.get("content"), item.get("message")):
        if value is not None:
            return value
    if "response" in item:
        return ""
    raise RowProblem(f"a response has none of the fields response, text or content. It has {listing(item)}")
