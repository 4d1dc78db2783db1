"""The request for a judge's ruling, with placeholders for a row's texts, to send through a plain SDK."""

from collections.abc import Collection
from typing import TypedDict

from mootcourt.agents.judge import Heard
from mootcourt.errors import InputError
from mootcourt.models.reply_format import final_messages, json_schema
from mootcourt.prompts.templates import Templates, builtin_templates
from mootcourt.records import Case, Message, PromptVersion, Request
from mootcourt.scales import scale_of

OPTIONAL_TEXTS = ("context", "reference", "rival")


class PlainRequest(TypedDict):
    """Keywords of the openai SDK's `chat.completions.create`."""

    messages: list[Message]
    temperature: float
    response_format: dict[str, object]


def plain_request(judge: PromptVersion, shown: Collection[str] = ()) -> PlainRequest:
    """That of `--method single`. `shown` names the texts that a row has besides those that the judge needs."""
    if judge.kind != "judge":
        raise InputError(f"{judge.ref} is not a judge that asks a model, so it has no messages.")
    if unknown := set(shown).difference(OPTIONAL_TEXTS):
        raise InputError(f"A row has no '{min(unknown)}' to show. Use {', '.join(OPTIONAL_TEXTS)}.")
    context, reference, rival = (
        f"{{{{{name}}}}}" if name in (*shown, *judge.needs) else None for name in OPTIONAL_TEXTS
    )
    case = Case("{{prompt}}", "{{response}}", rival, context, reference)
    scale = scale_of(judge, case.is_pair)
    if len(views := scale.views(case, False)) > 1:
        raise InputError(f"{judge.ref} marks each response of a pair alone. Export it without the rival.")
    templates, scale = Templates({**builtin_templates(), **judge.templates}), scale.of_a_view
    shape = scale.shape(views[0])
    request = Request(templates.render(scale.template or "judge", judge=judge, **Heard(views[0]).values()), shape)
    schema = {"name": shape.name, "strict": True, "schema": json_schema(shape)}
    reply_format: dict[str, object] = {"type": "json_schema", "json_schema": schema}
    return {"messages": final_messages(request), "temperature": request.temperature, "response_format": reply_format}
