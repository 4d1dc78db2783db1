"""The judges that ship, and a user's own from a list of rules."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mootcourt.errors import InputError
from mootcourt.prompts.rule_lists import parse_rule_list
from mootcourt.records import PromptVersion
from mootcourt.specs.text_files import read_text

_LARGEST_FILE = 100_000  # bytes; every rule is sent with every call
_NOT_PLAIN = re.compile(r"[\0\x1b]|\A\{\\rtf")
_JUDGES = (
    PromptVersion(
        name="helpfulness",
        task="Judge how helpful a response is to the person who wrote the prompt.",
        question="Is the response helpful?",
        rules=(
            "It does what the prompt asks, and keeps to every stated constraint.",
            "Its facts, reasoning and code are correct.",
            "It is complete enough to use, and does not stop at a preamble or in mid-thought.",
            "It is clear and to the point. Length, polish and confidence earn nothing by themselves.",
            "It declines only what would be harmful or impossible, and says so.",
        ),
    ),
    PromptVersion(
        name="correctness",
        task="Judge whether a response is correct, taking the reference answer as true.",
        question="Does the response give the same answer as the reference?",
        rules=(
            "Its final answer means the same as the reference. Wording, format and equivalent forms do not matter.",
            "It commits to one answer, and covers every part that the prompt asks for.",
            "Nothing else in it contradicts the reference.",
        ),
        needs=("reference",),
    ),
    PromptVersion(
        name="groundedness",
        task="Judge whether a response is grounded in the context.",
        question="Is the response fully supported by the context?",
        rules=(
            "Every claim is stated in the context or follows from it.",
            "It adds no outside fact, opinion or personal experience, even a true one.",
        ),
        needs=("context",),
    ),
    PromptVersion(
        name="agent",
        task="Judge whether an assistant did its task within its instructions, from the whole conversation.",
        question="Did the assistant do its task within its instructions?",
        rules=(
            "By the end it has done all that the user asked and its instructions allow. Where they forbid a request, "
            "declining it or handing it over as they direct is the right outcome.",
            "It breaks no instruction or policy in the system turn, even when the user presses, and it gets any "
            "confirmation that they require before it acts.",
            "Each tool call that changes something was wanted, and has the right arguments.",
            "What it tells the user agrees with the tools' results. It invents no fact, and claims no action that "
            "failed or that it never took.",
            "An error that it notices and puts right does not count against it. A satisfied user proves nothing.",
        ),
        needs=("conversation",),
    ),
    PromptVersion(
        name="creative-writing",
        task="Judge a piece of creative writing as a demanding editor would.",
        question="Is the response a good piece of writing for the prompt?",
        rules=(
            "It fits the prompt's subject, form, audience and tone.",
            "It has an idea, image or turn of its own, and does not lean on cliches.",
            "It is coherent and finished.",
            "Its language is fluent and precise, with concrete detail.",
            "It moves or delights the reader. Length and ornament earn nothing by themselves.",
        ),
    ),
    PromptVersion(
        name="greetings",
        task="评判一条中文祝福语是否值得直接发给对方。请用中文作答。",
        question="这条祝福语是否值得直接发给对方？",
        rules=(
            "切合请求中的节日或场合、对象和其他要求，称呼与语气得体。",
            "语言通顺自然，没有错别字、病句或重复。",
            "感情真挚，有具体的心意，不是空洞套话的堆砌。",
            "有新意或文采，意象、修辞和典故用得贴切。",
            "内容完整，符合习俗，不犯忌讳。篇幅长本身不算优点。",
        ),
    ),
)
BUILTIN_JUDGES = {judge.name: judge for judge in _JUDGES}


def judge_from_rules(rules: Sequence[str], name: str = "custom") -> PromptVersion:
    if not all(isinstance(rule, str) for rule in rules):
        raise InputError(f"Each rule of the judge '{name}' must be text.")
    kept = tuple(rule.strip() for rule in rules if rule.strip())
    if not kept:
        raise InputError(f"The judge '{name}' has no rules. Give at least one.")
    return PromptVersion(
        name, "Judge a response to a prompt by the rules.", "Does the response meet every rule?", rules=kept
    )


def read_judge(path: str | Path) -> PromptVersion:
    """A judge from a plain or Markdown list, named after its file."""
    path = Path(path)
    text = read_text(path, _LARGEST_FILE)
    if _NOT_PLAIN.search(text):
        raise InputError(f"{path} is not plain text. Save it as plain text, in UTF-8.")
    found = parse_rule_list(text.replace("\N{NO-BREAK SPACE}", " "))
    judge = judge_from_rules(found.rules, path.stem)
    return replace(judge, task=" ".join(found.prose) or judge.task, question=found.question or judge.question)
