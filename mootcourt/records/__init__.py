"""The nouns that every layer shares. Import them from here."""

from collections.abc import Callable

from mootcourt.records.calls import Answer, Field, Fields, FieldValue, Model, Reply, Request, Shape
from mootcourt.records.cases import Case, Group, Rows
from mootcourt.records.conversations import (
    Message,
    Prompt,
    Tool,
    ToolCall,
    count_results,
    numbered_turns,
    prompt_text,
    turn_text,
)
from mootcourt.records.hashing import content_hash
from mootcourt.records.verdicts import Details, Judge, Verdict, unsure_scores
from mootcourt.records.versions import Criterion, MeasuredMethod, PromptVersion, Rubric

__all__ = [
    "Answer",
    "Case",
    "Criterion",
    "Details",
    "Field",
    "FieldValue",
    "Fields",
    "Group",
    "Judge",
    "MeasuredMethod",
    "Message",
    "Model",
    "Notify",
    "Prompt",
    "PromptVersion",
    "Reply",
    "Request",
    "Rows",
    "Rubric",
    "Shape",
    "Tool",
    "ToolCall",
    "Verdict",
    "content_hash",
    "count_results",
    "numbered_turns",
    "prompt_text",
    "turn_text",
    "unsure_scores",
]

Notify = Callable[[str], None]  # tells the user something once, such as a download or an adaptation
