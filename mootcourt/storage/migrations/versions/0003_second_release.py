"""The format of the second release."""

from hashlib import sha256

import orjson
import sqlalchemy as sa
from alembic import op

from mootcourt.storage.seals import SEALED, late_seal

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    _seal_rows()
    _name_reviewers()
    _hash_cases()
    _tag_marks()
    op.create_index("ix_reuses_run_id", "reuses", ["run_id"])


def _name_reviewers() -> None:
    """Earlier reviews have no reviewer and serve any judge. None of them came from a random queue."""
    op.create_table(
        "named_reviews",
        sa.Column("case_hash", sa.String, primary_key=True),
        sa.Column("judge", sa.String, primary_key=True),
        sa.Column("reviewer", sa.String, primary_key=True),
        sa.Column("queue", sa.String, nullable=False),
        sa.Column("run_id", sa.String, nullable=False),
        sa.Column("updated", sa.Float, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
    )
    op.execute(
        "INSERT INTO named_reviews SELECT case_hash, '', '', CASE WHEN run_id = '' THEN 'file' ELSE 'picked' END, "
        "run_id, updated, body FROM reviews"
    )
    op.drop_table("reviews")
    op.rename_table("named_reviews", "reviews")
    op.create_table(
        "holds",
        sa.Column("case_hash", sa.String, primary_key=True),
        sa.Column("reviewer", sa.String, nullable=False),
        sa.Column("until", sa.Float, nullable=False),
    )


def _hash_cases() -> None:
    """The hash is spelt out here, so that later changes to the code cannot change what this migration does."""

    def hashed(body: str) -> str:
        case = orjson.loads(body)
        texts = [case[name] for name in ("prompt", "response", "rival", "context", "reference")]
        return sha256(orjson.dumps(texts, option=orjson.OPT_SORT_KEYS)).hexdigest()[:32]

    op.add_column("inputs", sa.Column("case_hash", sa.String))
    connection = op.get_bind()
    read = sa.text("SELECT position, body FROM inputs WHERE dataset = :dataset AND position BETWEEN :at AND :at + 999")
    write = sa.text("UPDATE inputs SET case_hash = :hash WHERE dataset = :dataset AND position = :at")
    datasets = sa.text("SELECT DISTINCT dataset, size FROM parts WHERE record = 'Case'")
    for dataset, size in connection.execute(datasets).all():
        for start in range(0, size, 1000):
            if page := connection.execute(read, {"dataset": dataset, "at": start}).all():
                connection.execute(write, [{"hash": hashed(body), "dataset": dataset, "at": at} for at, body in page])
    op.create_index("ix_inputs_case", "inputs", ["case_hash", "dataset", "position"])


def _seal_rows() -> None:
    """A seal that is made this late vouches for the row only from now on, and is marked so."""
    connection = op.get_bind()
    for name, covered in SEALED.items():
        op.add_column(name, sa.Column("seal", sa.String))
        table = sa.Table(name, sa.MetaData(), autoload_with=connection)
        key = list(table.primary_key)
        write = table.update().where(*(column == sa.bindparam(f"its_{column.name}") for column in key))
        page = connection.execute(first := sa.select(table).order_by(*key).limit(1000)).mappings().all()
        while page:
            seals = [late_seal(name, {column: row[column] for column in covered}) for row in page]
            places = [{f"its_{column.name}": row[column] for column in key} for row in page]
            connection.execute(write, [{**place, "seal": seal} for place, seal in zip(places, seals, strict=True)])
            after = sa.tuple_(*key) > tuple(page[-1][column] for column in key)
            page = connection.execute(first.where(after)).mappings().all()
    op.create_table(
        "run_logic",
        sa.Column("run_id", sa.String, primary_key=True),
        sa.Column("version", sa.String, nullable=False),
        sa.Column("results", sa.Integer),
        sa.Column("entries", sa.Integer),
    )
    op.create_table(
        "shapes",
        sa.Column("run_id", sa.String, primary_key=True),
        sa.Column("role", sa.String, primary_key=True),
        sa.Column("hash", sa.String, primary_key=True),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("fields", sa.Text, nullable=False),
    )


def _tag_marks() -> None:
    """So that a rubric's rows can be listed by criterion. No earlier row has gold for one."""
    op.add_column("results", sa.Column("tags", sa.String))
    connection = op.get_bind()
    marked = sa.text("SELECT run_id, part, position, verdict FROM results WHERE verdict LIKE :marks")
    tagged = [
        {"run": run, "part": part, "at": at, "tags": "\n".join(["", *(f"said {n}={m}" for n, m in marks.items()), ""])}
        for run, part, at, verdict in connection.execute(marked, {"marks": '%"marks":{%'})
        if (marks := orjson.loads(verdict)["details"].get("marks"))
    ]
    if tagged:
        write = "UPDATE results SET tags = :tags WHERE run_id = :run AND part = :part AND position = :at"
        connection.execute(sa.text(write), tagged)
    op.drop_index("ix_results_listing", "results")
    listed = ["run_id", "part", "position", "decision", "score", "gold", "overridden", "contested", "tags"]
    op.create_index("ix_results_listing", "results", listed)
