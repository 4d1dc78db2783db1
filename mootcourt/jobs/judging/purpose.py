"""What a judge is for, in its owner's words, however often it has been rewritten since."""

from mootcourt.prompts.wording import descriptions
from mootcourt.records import PromptVersion
from mootcourt.storage.lineage import ancestry
from mootcourt.storage.store import Store

UNSTATED = "The owner gave no description. The gold labels show what they want."


def purpose_of(store: Store, judge: PromptVersion, stated: str | None) -> str:
    """The stated purpose, or the one that an earlier run was given; then the lines that people wrote into the judge."""
    if judge.number is None:
        return "\n".join([*filter(None, [stated]), *_lines(judge)])
    line = ancestry(store, judge)
    stated = stated or next(filter(None, (row.origin.get("purpose") for row in line)), None)
    written, before = list[str](), list[str]()
    for row in reversed(line):
        lines = _lines(row.version)
        if not (row.run_id or row.origin.get("by_default")):
            kept = [each for each in written if each in lines or each not in before]
            written = kept + [each for each in lines if each not in before]
        before = lines
    return "\n".join(dict.fromkeys([*filter(None, [stated]), *written])) or UNSTATED


def _lines(judge: PromptVersion) -> list[str]:
    described = [f"{name}: {text}" for name, text in descriptions(judge).items() if text]
    return [judge.task, *(described if judge.rubric else [judge.question]), *(f"- {rule}" for rule in judge.rules)]
