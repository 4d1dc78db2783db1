"""The positive and the negative agent. Each argues one side, and code checks what they quote."""

import re
import unicodedata
from dataclasses import replace

from mootcourt.agents.judge import Heard
from mootcourt.agents.role import Asker
from mootcourt.records import Answer, Field, Shape, prompt_text
from mootcourt.scales.scale import Scale, Side

POINTS = Shape("points", (Field("points", "list", "What are the best points for your side?"),))
NOT_FOUND = " [This quotation is not in the text.]"
_QUOTATION = re.compile("«([^«»]+)»")
_OMISSION = re.compile(r"…|\.\.\.")


async def argue(asker: Asker, scale: Scale, heard: Heard, role: str, brief: str | None = None) -> Answer:
    """`brief` ends the sentence "You argue ...". Without one, the role is a side, and the scale has its brief."""
    side: Side = "positive" if role == "positive" else "negative"
    brief = brief or scale.brief(side, after_ruling=heard.ruling is not None)
    answer = await asker.ask(role, POINTS, template=side, brief=brief, **heard.values())
    if answer.error:
        return answer
    case, reason = heard.case, None if heard.ruling is None else heard.ruling.reason
    texts = (prompt_text(case.prompt), case.response, case.rival, case.context, case.reference, *case.extra.values())
    quotable = _letters(" ".join(filter(None, (*texts, reason, asker.prompt.task, *asker.prompt.rules))))
    return replace(answer, fields={"points": [_checked(point, quotable) for point in answer.texts("points")]})


def _checked(point: str, quotable: str) -> str:
    pieces = (piece for quotation in _QUOTATION.findall(point) for piece in _OMISSION.split(quotation))
    return point if all(_letters(piece) in quotable for piece in pieces) else point + NOT_FOUND


def _letters(text: str) -> str:
    """A quotation is still true with other case, spacing or punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())
