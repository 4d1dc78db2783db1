"""The reflector's reading of rows that have no labels: how they fail, and a first judge."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from mootcourt.agents.adversarial.reading import Row, shards, shown, size_shown
from mootcourt.agents.adversarial.reflector import AIM, Draft, Reflector, read_draft, rows_named
from mootcourt.agents.adversarial.waves import Task
from mootcourt.agents.role import Asker
from mootcourt.records import Answer, Field, PromptVersion, Shape
from mootcourt.stats.intervals import cluster_of, share
from mootcourt.storage.optimization import FailureKind

MOST_KINDS, EXAMPLES_KEPT = 8, 5

_KINDS = Field(
    "failures",
    "objects",
    "The kinds of failure that occur in these rows, the commonest first. It may be empty.",
    most=MOST_KINDS,
    fields=(
        Field("name", "text", "In two to four words."),
        Field("description", "text", "What goes wrong, in one sentence."),
        Field("rows", "text", 'Every row that has it, the clearest first, as in "3, 17, 40".'),
    ),
)


@dataclass(frozen=True)
class Survey:
    draft: Draft
    failures: list[FailureKind]
    rows: int  # of the sample, that were read


async def survey(reflector: Reflector, blank: PromptVersion, sample: Sequence[Row], reviewed: Sequence[Row]) -> Survey:
    """`blank` has the purpose as its task. Reviewed rows teach, but only the sample can say how common a failure is."""

    def tasks(room: int) -> list[Task[Survey]]:
        noted = shards(reviewed, room // 2)[0]
        drawn = shards(sample, room - size_shown(noted, room // 2))[0]
        others = [row for row in noted if row not in drawn]
        rows = [*drawn, *others]
        shape = Shape("first_judge", (_KINDS, *reflector.judge_fields(blank)))
        values = {"rows": [*shown(drawn, room), *shown(others, room // 2)], "words": int(AIM * reflector.max_words)}
        size, read = size_shown(rows, room), partial(_read, blank, rows, len(drawn))
        return [Task(Asker(reflector.waves.run, blank), shape, values, size, read, template="survey")]

    (found,) = await reflector.waves.write("reflector", tasks, needed=True)
    (draft,) = await reflector.within_limit([found.draft])
    return replace(found, draft=draft)


def _read(blank: PromptVersion, rows: Sequence[Row], drawn: int, answer: Answer) -> Survey | None:
    if (draft := read_draft(blank, rows, answer)) is None:
        return None
    sample, failures = rows[:drawn], []
    for each in answer.objects("failures"):
        if cited := rows_named(each.text("rows"), rows):
            rate = share([row in cited for row in sample], [cluster_of(row.case) for row in sample])
            failures.append(
                FailureKind(
                    name=each.text("name"),
                    description=each.text("description"),
                    share=rate.value,
                    share_interval=[rate.low, rate.high],
                    examples=[row.excerpt() for row in cited[:EXAMPLES_KEPT]],
                )
            )
    return Survey(draft, sorted(failures, key=lambda kind: -kind.share), drawn)
