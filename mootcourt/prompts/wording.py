"""The words of a judge that a writer may change, and how many they are."""

import re
from collections.abc import Mapping
from dataclasses import replace

from mootcourt.records import Criterion, PromptVersion, prompt_text

# Scripts that are written without spaces. Two such characters cost about as many tokens as a word.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")


def word_count(judge: PromptVersion) -> int:
    texts = [judge.task, "" if judge.rubric else judge.question, *judge.rules, *descriptions(judge).values()]
    for case in judge.examples:
        texts += filter(None, (prompt_text(case.prompt), case.response, case.rival, case.context, case.reference))
    spaced, unspaced = _UNSPACED.subn(" ", " ".join(texts))
    return sum(any(map(str.isalnum, word)) for word in spaced.split()) + unspaced // 2


def descriptions(judge: PromptVersion) -> dict[str, str]:
    """Of each criterion, by its name, and of each of its classes, as CRITERION=CLASS."""
    found = {}
    for criterion in judge.rubric.criteria if judge.rubric else ():
        found[criterion.name] = criterion.description
        found |= {f"{criterion.name}={name}": meaning for name, meaning in _meanings(criterion).items()}
    return found


def described(judge: PromptVersion, written: Mapping[str, str]) -> PromptVersion:
    """The judge with those of its `descriptions` replaced that are not blank in `written`."""
    if judge.rubric is None:
        return judge
    texts = descriptions(judge) | {name: " ".join(text.split()) for name, text in written.items() if text.strip()}

    def rewritten(criterion: Criterion) -> Criterion:
        meanings = {name: texts[f"{criterion.name}={name}"] for name in _meanings(criterion)}
        settings = criterion.settings | ({"classes": meanings} if meanings != _meanings(criterion) else {})
        return replace(criterion, description=texts[criterion.name], settings=settings)

    return replace(judge, rubric=replace(judge.rubric, criteria=tuple(map(rewritten, judge.rubric.criteria))))


def _meanings(criterion: Criterion) -> dict[str, str]:
    classes = criterion.settings.get("classes")
    if isinstance(classes, dict):
        return {str(name): str(meaning) for name, meaning in classes.items()}
    return dict.fromkeys(map(str, classes), "") if isinstance(classes, list | tuple) else {}
