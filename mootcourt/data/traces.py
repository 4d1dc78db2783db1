"""OpenTelemetry, OpenInference and Langfuse spans as rows: one for each call to a model, or for each conversation."""

from collections.abc import Iterator

from mootcourt.data.cells import from_text, is_blank
from mootcourt.data.limits import MAX_DEPTH, TOO_DEEP, RowProblem
from mootcourt.data.messages import Item, first_of, turns_of
from mootcourt.data.table import Row, Table, each_row
from mootcourt.errors import InputError
from mootcourt.records import content_hash
from mootcourt.specs.columns import ColumnSpec

_NAMESPACES = ("gen_ai.", "llm.", "openinference.")
_INPUTS = ("gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt")
_OUTPUTS = ("gen_ai.output.messages", "llm.output_messages", "gen_ai.completion")
_OTLP_LEVELS = ("resourceSpans", "scopeSpans", "spans")
_WRAPPERS = ("message", "tool_call", "message_content", "tool")  # OpenInference names each item of a list


def is_span(row: Row, spec: ColumnSpec) -> bool:
    """False where the user names the response's column, and so reads the spans as any other table."""
    if "response" in spec.column and spec.insists_on("response"):
        return False
    if row.keys() & _OTLP_LEVELS[:2]:
        return True
    has_id = row.keys() & {"spanId", "span_id", "context.span_id"} or "span_id" in _object(row.get("context"))
    has_attributes = any(name.startswith(("attributes", *_NAMESPACES)) for name in row)
    return "messages" not in row and (bool(has_id and has_attributes) or any(name in row for name in _INPUTS))


def model_calls(table: Table) -> Table:
    """Each span that has messages gains `messages`, `tools` and `group`."""
    calls = table.derive((index, row) for index, rows in enumerate(each_row(table, _calls_in)) for row in rows)
    if not len(calls):
        raise InputError(
            f"{table.name} has spans, but none holds a model's messages. Turn on the capture of message content "
            "where they are recorded, or name the texts with --column prompt=NAME --column response=NAME."
        )
    calls.columns = [name for name in calls.columns if name not in _OTLP_LEVELS]
    return calls


def last_calls(calls: Table) -> Table:
    """Without those that a later call continues, so that each row is a whole conversation."""
    continued = {stage for stages in each_row(calls, _stages) for stage in stages[:-1]}
    ends = zip(calls.rows(), each_row(calls, _stages), strict=True)
    return calls.derive((index, row) for index, (row, stages) in enumerate(ends) if stages[-1] not in continued)


def _stages(row: Row) -> list[str]:
    """A name for the conversation as it stood after each turn. Results arrive later, so they are no part of it."""
    stages = [content_hash(row["group"])]
    for turn in turns_of(row["messages"]) or ():
        calls = [(call["name"], call["arguments"]) for call in turn.get("calls", ())]
        stages.append(content_hash([stages[-1], turn["role"], turn["content"], calls]))
    return stages


def _calls_in(row: Row) -> list[Row]:
    calls = []
    for span in _spans_in(row):
        attributes = _attributes(span)
        sent, received = (_messages(attributes, names) for names in (_INPUTS, _OUTPUTS))
        tools = _attribute(attributes, "gen_ai.tool.definitions") or [
            _object(tool).get("json_schema") for tool in _items(_attribute(attributes, "llm.tools"))
        ]
        if not sent and _attribute(attributes, "langfuse.observation.type") == "generation":
            request, reply = (_attribute(attributes, f"langfuse.observation.{side}") for side in ("input", "output"))
            sent, received, tools = _said(request, "user"), _said(reply, "assistant"), _object(request).get("tools")
        if not (sent and received):
            continue
        if system := _attribute(attributes, "gen_ai.system_instructions"):
            sent.insert(0, {"role": "system", "content": system})
        ids = {**_object(span.get("context")), **span}
        group = _attribute(attributes, "gen_ai.conversation.id") or _attribute(attributes, "session.id")
        group = group or first_of(ids, "trace_id", "traceId", "context.trace_id")
        # A span's `context` is its ids, which must not be taken for the passages that a judge reads.
        own = {"span_context" if name == "context" else name: value for name, value in span.items()}
        calls.append(own | {"group": group, "messages": sent + received, "tools": tools})
    return calls


def _said(value: object, speaker: str) -> list[object]:
    """Messages, or else a plain text by the speaker."""
    if turns := turns_of(value):
        return [*turns]
    return [] if is_blank(value) else [{"role": speaker, "content": value}]


def _spans_in(row: Item) -> Iterator[Item]:
    for level in _OTLP_LEVELS:
        if isinstance(inner := row.get(level), list):
            yield from (span for each in inner for span in _spans_in(_object(each)))
            return
    yield (
        {**row, "attributes": _from_otlp({"values": listed})}
        if isinstance(listed := row.get("attributes"), list)
        else row
    )


def _from_otlp(value: object) -> object:
    """OTLP wraps each value in its type, and lists an object's fields as pairs."""
    item = _object(value)
    if isinstance(values := item.get("values"), list):
        pairs = [_object(each) for each in values]
        if all("key" in pair for pair in pairs):
            return {str(pair["key"]): _from_otlp(pair.get("value")) for pair in pairs}
        return list(map(_from_otlp, values))
    inner = next(iter(item.values()), None)
    return _from_otlp(inner) if isinstance(inner, dict) else inner


def _attributes(span: Item) -> Item:
    """They are in one object, or a table has spread them over its columns."""
    return {name.removeprefix("attributes."): value for name, value in span.items()} | dict(
        _object(span.get("attributes"))
    )


def _attribute(attributes: Item, name: str) -> object:
    """Under its dotted name, spread over longer names, or inside nested objects."""
    if not is_blank(value := attributes.get(name)):
        return from_text(value)
    start = f"{name}."
    if spread := {key.removeprefix(start): value for key, value in attributes.items() if key.startswith(start)}:
        return _nested(spread)
    outer, _, inner = name.partition(".")
    return _attribute(holder, inner) if (holder := _object(attributes.get(outer))) else None


def _nested(flat: Item) -> object:
    """`{"0.role": x}` as `[{"role": x}]`."""
    branches: dict[str, dict[str, object]] = {}
    tree: dict[str, object] = {}
    for name, value in flat.items():
        if name.count(".") > MAX_DEPTH:
            raise RowProblem(TOO_DEEP)
        first, dot, rest = name.partition(".")
        if value not in (None, ""):
            (branches.setdefault(first, {}) if dot else tree)[rest or first] = value
    tree |= {name: _nested(branch) for name, branch in branches.items()}
    return [tree[key] for key in sorted(tree, key=int)] if all(map(str.isdecimal, tree)) else tree


def _items(listed: object) -> list[object]:
    trees = (_nested(item) if isinstance(item, dict) else item for item in (listed if isinstance(listed, list) else ()))
    return [first_of(_object(tree), *_WRAPPERS) or tree for tree in trees]


def _messages(attributes: Item, names: tuple[str, ...]) -> list[object]:
    listed = next(filter(None, (_attribute(attributes, name) for name in names)), None)
    messages: list[object] = []
    for message in map(_object, _items(listed)):
        if "parts" not in message:
            content = _items(message.get("contents")) or message.get("content")
            message = {**message, "content": content, "tool_calls": _items(message.get("tool_calls"))}
        messages.append(message)
    return messages


def _object(value: object) -> Item:
    return parsed if isinstance(parsed := from_text(value), dict) else {}
