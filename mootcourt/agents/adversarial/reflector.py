"""The reflector reads the rows, with the judge's mistakes and holes, and writes a whole judge."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from mootcourt.agents.adversarial.reading import Row, each_label_in_turn, shards, shown, size_shown
from mootcourt.agents.adversarial.waves import Task, Waves
from mootcourt.agents.role import Asker
from mootcourt.prompts.wording import described, descriptions, word_count
from mootcourt.records import Answer, Field, PromptVersion, Shape

AIM = 0.9  # of the word limit is asked for, since models overshoot
MOST_SHARDS = 6  # so that drafting takes ten calls at most
MOST_CITED, MOST_DOUBTED, MOST_EXAMPLES = 4, 8, 2
ANGLES = (
    "",
    "Write the rules as the steps of a decision, with the test that settles the most rows first.",
    "Build the rules on pairs of rows that look alike and have different labels.",
)
_CITATION = re.compile(r"\s*[\[(（]\s*rows?\b:?([^\])）]*)[\])）][.。]?\s*$", re.IGNORECASE)
_NUMBERING = re.compile(r"^(?:\d{1,2}[.)]|[-*])\s+")
_ROW = re.compile(r"\d{1,6}")
_MENTION = re.compile(r"\b(?:rows?|attacks?) #?\d{1,6}(?:(?:,? (?:and|or|vs\.?) |, ?|/)\d{1,6}\b)*", re.IGNORECASE)


@dataclass(frozen=True)
class Draft:
    version: PromptVersion
    diagnosis: str
    cited: dict[str, list[Row]]  # by rule
    doubted: list[tuple[Row, str]]  # with why
    explanation: str  # the diagnosis, for people


@dataclass(frozen=True)
class Rejection:
    version: PromptVersion
    reason: str
    broke: list[Row]  # with that version's answers


@dataclass(frozen=True)
class Brief:
    """What the reflector is given."""

    judge: PromptVersion  # to improve on
    purpose: str
    rows: Sequence[Row]
    shares: Sequence[str] = ()
    confusions: Sequence[str] = ()
    attacks: Sequence[Row] = ()
    rejections: Sequence[Rejection] = ()
    notes: Sequence[Draft] = field(default_factory=tuple)  # drafts from rows that do not fit in this call


@dataclass(frozen=True)
class Reflector:
    waves: Waves
    max_words: int
    max_rules: int

    async def draft(self, brief: Brief, count: int) -> list[Draft]:
        """Rows that do not fit in one call are read in shards first, and the drafts build on what those found."""
        room = self.waves.room["reflector"]
        if len(shards(brief.rows, room)) > 1:
            notes = await self.waves.write("reflector", partial(self._on_shards, brief), needed=True)
            brief = replace(brief, notes=notes)
        drafts = await self._write(brief, "drafts", ANGLES[:count])
        doubted = [doubt for note in brief.notes for doubt in note.doubted]
        return [replace(draft, doubted=draft.doubted + doubted) for draft in drafts]

    async def rewrite(self, brief: Brief, round_: int) -> list[Draft]:
        return await self._write(brief, f"round {round_}", ANGLES[:1])

    async def _write(self, brief: Brief, draw: str, angles: Sequence[str]) -> list[Draft]:
        def tasks(room: int) -> list[Task[Draft]]:
            fitted = _fitted(brief, room)
            return [self._task(fitted, room, draw, angle) for angle in angles]

        return await self.within_limit(await self.waves.write("reflector", tasks, needed=True))

    def _on_shards(self, brief: Brief, room: int) -> list[Task[Draft]]:
        parts = shards(brief.rows, room)[:MOST_SHARDS]
        return [self._task(replace(brief, rows=rows), room, "shard", "") for rows in parts]

    def _task(self, brief: Brief, room: int, draw: str, angle: str) -> Task[Draft]:
        broken = [row for rejection in brief.rejections for row in rejection.broke]
        numbered = [*brief.rows, *brief.attacks]
        values = {
            "purpose": brief.purpose,
            "shares": brief.shares,
            "confusions": brief.confusions,
            "rows": shown(brief.rows, room),
            "attacks": shown(brief.attacks, room),
            "rejections": [replace(each, broke=shown(each.broke, room)) for each in brief.rejections],
            "notes": brief.notes,
            "angle": angle,
            "words": int(AIM * self.max_words),
        }
        size = size_shown([*numbered, *broken], room)
        shape = Shape("judge", (_ANALYSIS, *self.judge_fields(brief.judge), _EXAMPLES, _DOUBTFUL))
        return Task(
            Asker(self.waves.run, brief.judge, draw), shape, values, size, partial(read_draft, brief.judge, numbered)
        )

    def judge_fields(self, judge: PromptVersion) -> tuple[Field, ...]:
        """The part of a reply that holds a whole judge."""
        task = Field("task", "text", "What the judge is to decide, and to what end, in a sentence or two.")
        rules = Field(
            "rules",
            "list",
            f"Up to {self.max_rules} rules, the most important first. End each with the rows that it rests on, "
            "as in [rows 3, 17]. That ending is removed, and does not count as words.",
            most=self.max_rules,
        )
        if judge.rubric is None:
            return (
                task,
                Field("question", "text", "The decision as one short question, to which yes means good."),
                rules,
            )
        meaning = (
            Field("name", "choice", "What is described.", tuple(descriptions(judge))),
            Field("text", "text", "Its description."),
        )
        ask = "A new description of each criterion or class that needs one. The others stay as they are."
        return task, Field("descriptions", "objects", ask, most=len(descriptions(judge)), fields=meaning), rules

    async def within_limit(self, drafts: list[Draft]) -> list[Draft]:
        """Each draft that is too long is sent back once. If it still is, it loses its last rules."""
        drafts = [self._without_surplus_examples(draft) for draft in drafts]
        long = {at: draft for at, draft in enumerate(drafts) if word_count(draft.version) > self.max_words}
        shorter = await self.waves.try_once("reflector", [self._shortening(draft) for draft in long.values()])
        for at, draft in zip(long, shorter, strict=True):
            drafts[at] = self._trimmed(draft or long[at])
        return drafts

    def _shortening(self, draft: Draft) -> Task[Draft]:
        cited = [row for rows in draft.cited.values() for row in rows]
        rules = [
            f"{rule} [rows {', '.join(str(cited.index(row) + 1) for row in rows)}]"
            for rule, rows in draft.cited.items()
        ]

        def read(answer: Answer) -> Draft | None:
            short = read_draft(draft.version, cited, answer)
            return short and replace(draft, version=short.version, cited=short.cited)

        version = replace(draft.version, rules=tuple(rules))
        values = {"draft": version, "has": word_count(draft.version), "words": int(AIM * self.max_words)}
        shape = Shape("shorter_judge", self.judge_fields(draft.version))
        return Task(Asker(self.waves.run, draft.version), shape, values, 0, read, template="shorten")

    def _without_surplus_examples(self, draft: Draft) -> Draft:
        version = draft.version
        while version.examples and word_count(version) > self.max_words:
            version = replace(version, examples=version.examples[:-1])
        return replace(draft, version=version)

    def _trimmed(self, draft: Draft) -> Draft:
        version = draft.version
        while len(version.rules) > 1 and word_count(version) > self.max_words:
            version = replace(version, rules=version.rules[:-1])
        return replace(draft, version=version)


_ANALYSIS = Field(
    "analysis",
    "text",
    "Think here first, in up to 300 words: what separates the labels, where each line really lies, and what the "
    "judge gets wrong or would get wrong.",
)
_EXAMPLES = Field(
    "examples",
    "list",
    'Usually empty. Rows, as in "Row 5", for the judge to see whole, where no rule could say as much in as few words. '
    "Their words count.",
    most=MOST_EXAMPLES,
)
_DOUBTFUL = Field(
    "doubtful",
    "list",
    'Rows whose gold is at odds with that of similar rows, each as in "Row 12: why". It may be empty.',
    most=MOST_DOUBTED,
)


def read_draft(parent: PromptVersion, rows: Sequence[Row], answer: Answer) -> Draft | None:
    """None if it has no rule and describes nothing. What the reply leaves blank stays as in `parent`."""
    cited: dict[str, list[Row]] = {}
    for text in answer.texts("rules"):
        line = _NUMBERING.sub("", " ".join(text.split()))
        citation = _CITATION.search(line)
        if rule := line[: citation.start()] if citation else line:
            cited[rule] = rows_named(citation[1] if citation else "", rows)[:MOST_CITED]
    written = answer.objects("descriptions") if "descriptions" in answer.fields else []
    if not (cited or written):
        return None
    texts: Mapping[str, str] = {name: value.strip() for name, value in answer.fields.items() if isinstance(value, str)}
    examples = [row.case for row in _first_named(answer, "examples", rows).values()]
    version = replace(
        parent,
        task=texts["task"] or parent.task,
        question=texts.get("question") or parent.question,
        rules=tuple(cited),
        examples=(*parent.examples, *(case for case in examples if case not in parent.examples)),
        number=None,
        threshold=None,
    )
    version = described(version, {each.text("name"): each.text("text") for each in written})
    doubted = [
        (row, _for_people(line.partition(":")[2].strip() or line, rows))
        for line, row in _first_named(answer, "doubtful", rows).items()
    ]
    diagnosis = texts.get("analysis", "")
    return Draft(version, diagnosis, cited, doubted, _for_people(diagnosis, rows))


def _for_people(text: str, rows: Sequence[Row]) -> str:
    """The writer's row numbers hold only within its call, so each gives way to what a person can search for."""

    def name(number: re.Match[str]) -> str:
        return next((row.name for row in rows_named(number[0], rows)), "(unknown)")

    return _MENTION.sub(lambda mention: _ROW.sub(name, mention[0]), text)


def rows_named(text: str, rows: Sequence[Row]) -> list[Row]:
    return [rows[number - 1] for number in dict.fromkeys(map(int, _ROW.findall(text))) if 0 < number <= len(rows)]


def _first_named(answer: Answer, name: str, rows: Sequence[Row]) -> dict[str, Row]:
    """For each line of a list, the gold row that it begins with."""
    lines = answer.texts(name) if name in answer.fields else []
    named = {line: rows_named(line.partition(":")[0], rows) for line in lines}
    return {line: found[0] for line, found in named.items() if found and found[0].trick is None}


def _fitted(brief: Brief, room: int) -> Brief:
    """Where not everything fits, mistakes and holes come first, and then rows of every label."""
    if size_shown(brief.rows, room) + size_shown(brief.attacks, room) <= room:
        return brief
    mistakes = shards([row for row in brief.rows if row.mistake], room // 2)[0]
    attacks = shards(brief.attacks, room // 4)[0]
    used = size_shown(mistakes, room) + size_shown(attacks, room)
    others = shards(each_label_in_turn(row for row in brief.rows if not row.mistake), max(room // 4, room - used))[0]
    rejections = [replace(each, broke=each.broke[:1]) for each in brief.rejections[-1:]]
    notes = brief.notes[: max(1, room // 6000)]
    return replace(brief, rows=[*mistakes, *others], attacks=attacks, rejections=rejections, notes=notes)
