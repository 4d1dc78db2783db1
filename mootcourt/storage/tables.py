"""The schema. A change here needs a migration in `migrations/versions`."""

import orjson
from sqlalchemy import Dialect, Index, MetaData, Table, Text, TypeDecorator
from sqlmodel import Field, SQLModel


class Json(TypeDecorator[object]):
    """JSON as plain text, so that it reads and searches alike on every database."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: object, dialect: Dialect) -> str | None:
        return None if value is None else orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()

    def process_result_value(self, value: str | None, dialect: Dialect) -> object:
        return None if value is None else orjson.loads(value)


class Row(SQLModel):
    metadata = MetaData()  # our own, so that the user's SQLModel tables stay out of our database


class RunRow(Row, table=True):
    __tablename__ = "runs"
    id: str = Field(primary_key=True)
    kind: str
    fingerprint: str = Field(index=True)  # the same command again has the same one, and so resumes
    status: str  # running, done, failures (every row was tried and some failed) or stopped
    message: str | None = None  # why it stopped
    started: float
    updated: float
    settings: object = Field(sa_type=Json)
    models: object = Field(sa_type=Json)
    prompts: object = Field(sa_type=Json)
    templates: object = Field(sa_type=Json)
    progress: object = Field(sa_type=Json)
    summary: object = Field(sa_type=Json)


class PartRow(Row, table=True):
    """A named set of a run's rows, such as `data` or `gold`, and the judge whose results it holds."""

    __tablename__ = "parts"
    run_id: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    dataset: str
    record: str  # Case, Group or dict
    size: int
    source: str | None = None  # the file's name, for people
    judge: str | None = None


class InputRow(Row, table=True):
    """Datasets are named by content, so runs over the same rows share one copy."""

    __tablename__ = "inputs"
    __table_args__ = (Index("ix_inputs_case", "case_hash", "dataset", "position"),)
    dataset: str = Field(primary_key=True)
    position: int = Field(primary_key=True)
    body: object = Field(sa_type=Json)
    case_hash: str | None = None  # by which reviews and other runs find the row


class CallRow(Row, table=True):
    __tablename__ = "calls"
    __table_args__ = (Index("ix_calls_paid", "run_id", "tokens", "cost"),)
    id: str = Field(primary_key=True)
    key: str = Field(index=True)
    run_id: str  # the run that paid
    role: str
    model: str
    outcome: str  # usable, retried (another attempt followed) or failed
    created: float
    seconds: float
    tokens: int
    cost: float | None = None
    error: object = Field(default=None, sa_type=Json, nullable=True)
    reply: object = Field(default=None, sa_type=Json, nullable=True)
    messages: object = Field(default=None, sa_type=Json, nullable=True)
    seal: str | None = None  # here and below: a checksum of the row, from seals.py. The first release wrote none


class ReuseRow(Row, table=True):
    """A run used a call that another run paid for."""

    __tablename__ = "reuses"
    call_id: str = Field(primary_key=True)
    run_id: str = Field(primary_key=True, index=True)


_LISTED = ("run_id", "part", "position", "decision", "score", "gold", "overridden", "contested", "tags")


class ResultRow(Row, table=True):
    __tablename__ = "results"
    # The rows are wide, so listings read this alone.
    __table_args__ = (Index("ix_results_listing", *_LISTED),)
    run_id: str = Field(primary_key=True)
    part: str = Field(primary_key=True)
    position: int = Field(primary_key=True)
    # Copied out of the verdict and the case, for filtering and sorting. No decision means a failure.
    decision: str | None = None
    score: float | None = None
    gold: str | None = None
    overridden: bool
    contested: bool
    tags: str | None = None  # the same for each criterion, as `tags.mark_tags` writes them
    verdict: object = Field(sa_type=Json)
    seal: str | None = None


class EntryRow(Row, table=True):
    """Whatever else a job records: a round, a ranked group, a training step."""

    __tablename__ = "entries"
    run_id: str = Field(primary_key=True)
    kind: str = Field(primary_key=True)
    step: int = Field(primary_key=True)
    body: object = Field(sa_type=Json)
    seal: str | None = None


class LogicRow(Row, table=True):
    """The version of the logic that made a run. A replay executes the run again only with the same one."""

    __tablename__ = "run_logic"
    run_id: str = Field(primary_key=True)
    version: str
    # How many rows of each the run had when it ended. None while it runs, and if it was killed.
    results: int | None = None
    entries: int | None = None


class ShapeRow(Row, table=True):
    """The shape of reply that a run asked of a role."""

    __tablename__ = "shapes"
    run_id: str = Field(primary_key=True)
    role: str = Field(primary_key=True)
    hash: str = Field(primary_key=True)
    name: str
    fields: object = Field(sa_type=Json)


class VersionRow(Row, table=True):
    __tablename__ = "versions"
    name: str = Field(primary_key=True)
    number: int = Field(primary_key=True)
    hash: str = Field(index=True)
    parent: str | None = None  # NAME@NUMBER
    accepted: bool
    run_id: str | None = None
    created: float
    body: object = Field(sa_type=Json)
    origin: object = Field(sa_type=Json)  # `reason`, and what its maker knows: the round, the edit, the evidence


class AliasRow(Row, table=True):
    __tablename__ = "aliases"
    name: str = Field(primary_key=True)
    alias: str = Field(primary_key=True)
    number: int


class ArtifactRow(Row, table=True):
    __tablename__ = "artifacts"
    hash: str = Field(primary_key=True)
    content: bytes


class ReviewRow(Row, table=True):
    """A person's label. It is named by the case's text, so it outlives the run in which it was given."""

    __tablename__ = "reviews"
    case_hash: str = Field(primary_key=True)
    judge: str = Field(primary_key=True)  # the name of the one whose question it answers; empty for any
    reviewer: str = Field(primary_key=True)
    queue: str
    run_id: str
    updated: float
    body: object = Field(sa_type=Json)  # the Case, with its label, marks and note


class HoldRow(Row, table=True):
    """The row that a reviewer has open in a queue, so that the others are offered different ones."""

    __tablename__ = "holds"
    case_hash: str = Field(primary_key=True)
    reviewer: str
    until: float


class OutputRow(Row, table=True):
    """A file as a job last wrote it, so that the next one can tell whether a person has changed it."""

    __tablename__ = "outputs"

    place: str = Field(primary_key=True)  # a hash of its path
    digest: str
    done: int  # the rows that the job had reached


# The same tables for SQLAlchemy Core, whose bulk statements cost a fortieth of the ORM's.
_tables: dict[str, Table] = dict(Row.metadata.tables)
runs, parts, inputs, calls, reuses = (_tables[name] for name in ("runs", "parts", "inputs", "calls", "reuses"))
results, entries, reviews, outputs = (_tables[name] for name in ("results", "entries", "reviews", "outputs"))
versions, aliases, artifacts, holds = (_tables[name] for name in ("versions", "aliases", "artifacts", "holds"))
run_logic, shapes = _tables["run_logic"], _tables["shapes"]
