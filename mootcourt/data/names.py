"""The names under which each role's column is recognised."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import chain


def name_key(name: object) -> str:
    """A name without its case, spacing and punctuation: `Ground Truth ` and `groundTruth` are the same."""
    return re.sub(r"[\W_]+", "", str(name)).casefold()


def _sides(*marks: str) -> str:
    stems = ("response", "output", "answer", "completion", "conversation")
    return " ".join(f"{stem}_{mark}" for stem in stems for mark in marks)


# Each string is a rank. A column of an earlier rank wins; two columns of one rank are ambiguous.
_RANKS = {
    "prompt": [
        "prompt",
        "query question instruction user_input user_prompt user_query user_message problem 问题 提问 提示词 指令",
        "input inputs prompts request user 输入",
    ],
    "response": [
        "response",
        "model_response model_output model_answer actual_output generated_answer generated_text assistant_response",
        "answer output completion reply generation prediction assistant 回答 回复 答案 输出",
    ],
    "rival": ["rival"],
    "first": [_sides("a", "1")],
    "second": [_sides("b", "2")],
    "chosen": ["chosen", "chosen_response response_chosen preferred_output"],
    "rejected": ["rejected", "rejected_response response_rejected non_preferred_output"],
    "responses": ["responses", "completions candidates generations outputs answers"],
    "messages": ["messages", "conversations conversation dialogue dialog chat"],
    "trajectory": ["traj trajectory transcript turns trace"],  # taken for `messages` only if it holds some
    "tools": ["tools", "tool_definitions available_tools functions"],
    "system": ["system_prompt system_message"],
    "history": ["history chat_history"],
    "context": [
        "context",
        "contexts retrieved_contexts retrieval_context passage passages document documents knowledge evidence 上下文",
    ],
    "reference": [
        "reference",
        "reference_answer references ground_truth gold_answer correct_answer expected_output expected_answer "
        "expected_response 参考答案 标准答案",
        "ideal",
    ],
    "label": ["label", "labels gold_label human_label kto_tag gold 标签", "winner preference"],
    "score": ["score scores", "overall_score human_score gold_score rating ratings 评分 分数", "reward rewards"],
    "labeller": ["labeller labeler annotator rater", "labeller_id labeler_id annotator_id rater_id worker_id reviewer"],
    "note": ["note", "notes 备注", "comment", "comments"],
    "id": [
        "id",
        "row_id example_id sample_id case_id item_id ticket_id uid uuid",
        "ticket trace_id request_id",
        "conversation_id thread_id",
    ],
    "group": ["group", "group_id", "prompt_id question_id query_id"],
    "task": ["task_id", "conversation_id thread_id session_id"],  # related rows, which may have different prompts
    "name": ["name names", "response_id", "model models model_name"],
}
# Of a table with one turn a row.
_TURN_RANKS = {
    "conversation": [
        "conversation_id conv_id",
        "thread_id session_id chat_id dialogue_id dialog_id",
        "conversation trace_id ticket_id",
    ],
    "speaker": ["role", "speaker sender author from"],
    "text": ["content", "text message utterance body value"],
    "order": [
        "turn turn_index turn_idx turn_number message_index",
        "order position sequence seq step index turn_id",
        "timestamp created_at sent_at time",
    ],
}
RANKS, TURN_RANKS = (
    {role: [set(map(name_key, rank.split())) for rank in ranks] for role, ranks in roles.items()}
    for roles in (_RANKS, _TURN_RANKS)
)
_KNOWN = set[str]().union(*chain(*RANKS.values()), *TURN_RANKS["speaker"][:1], *TURN_RANKS["text"][:1])
ESSENTIAL = set[str]().union(*RANKS["prompt"], *RANKS["messages"], *RANKS["chosen"], *RANKS["label"])  # not in a title


def count_known(names: Iterable[object], mapped: Iterable[str] = (), among: set[str] = _KNOWN) -> int:
    """How many of `names` look like a column that we read."""
    found = {name_key(name) for name in names if isinstance(name, str) and len(name) < 100} - {""}
    return len(found & among | found & set(map(name_key, mapped)))


def listing(names: Iterable[object], most: int = 40) -> str:
    """Names for a message. `repr` keeps control characters out of the terminal."""
    shown = [quoted(name) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def quoted(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def likeliest(role: str, columns: Iterable[str]) -> str | None:
    """A column that may hold the role: its last word is one of the role's names, or it is one of them misspelt."""
    names = set[str]().union(*RANKS[role])
    for column in columns:
        if name_key(re.split(r"[\s_-]+", column)[-1]) in names or get_close_matches(name_key(column), names, 1, 0.8):
            return column
    return None
