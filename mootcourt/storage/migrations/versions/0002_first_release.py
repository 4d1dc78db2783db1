"""The format of the first release."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "runs",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("fingerprint", sa.String, nullable=False),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("message", sa.String),
        sa.Column("started", sa.Float, nullable=False),
        sa.Column("updated", sa.Float, nullable=False),
        sa.Column("settings", sa.Text, nullable=False),
        sa.Column("models", sa.Text, nullable=False),
        sa.Column("prompts", sa.Text, nullable=False),
        sa.Column("templates", sa.Text, nullable=False),
        sa.Column("progress", sa.Text, nullable=False),
        sa.Column("summary", sa.Text, nullable=False),
    )
    op.create_index("ix_runs_fingerprint", "runs", ["fingerprint"])
    op.create_table(
        "parts",
        sa.Column("run_id", sa.String, primary_key=True),
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("dataset", sa.String, nullable=False),
        sa.Column("record", sa.String, nullable=False),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("source", sa.String),
        sa.Column("judge", sa.String),
    )
    op.create_table(
        "inputs",
        sa.Column("dataset", sa.String, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("body", sa.Text, nullable=False),
    )
    op.create_table(
        "calls",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("key", sa.String, nullable=False),
        sa.Column("run_id", sa.String, nullable=False),
        sa.Column("role", sa.String, nullable=False),
        sa.Column("model", sa.String, nullable=False),
        sa.Column("outcome", sa.String, nullable=False),
        sa.Column("created", sa.Float, nullable=False),
        sa.Column("seconds", sa.Float, nullable=False),
        sa.Column("tokens", sa.Integer, nullable=False),
        sa.Column("cost", sa.Float),
        sa.Column("error", sa.Text),
        sa.Column("reply", sa.Text),
        sa.Column("messages", sa.Text),
    )
    op.create_index("ix_calls_key", "calls", ["key"])
    op.create_index("ix_calls_paid", "calls", ["run_id", "tokens", "cost"])
    op.create_table(
        "reuses",
        sa.Column("call_id", sa.String, primary_key=True),
        sa.Column("run_id", sa.String, primary_key=True),
    )
    op.create_table(
        "results",
        sa.Column("run_id", sa.String, primary_key=True),
        sa.Column("part", sa.String, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("decision", sa.String),
        sa.Column("score", sa.Float),
        sa.Column("gold", sa.String),
        sa.Column("overridden", sa.Boolean, nullable=False),
        sa.Column("contested", sa.Boolean, nullable=False),
        sa.Column("verdict", sa.Text, nullable=False),
    )
    op.create_index(
        "ix_results_listing",
        "results",
        ["run_id", "part", "position", "decision", "score", "gold", "overridden", "contested"],
    )
    op.create_table(
        "entries",
        sa.Column("run_id", sa.String, primary_key=True),
        sa.Column("kind", sa.String, primary_key=True),
        sa.Column("step", sa.Integer, primary_key=True),
        sa.Column("body", sa.Text, nullable=False),
    )
    op.create_table(
        "versions",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("hash", sa.String, nullable=False),
        sa.Column("parent", sa.String),
        sa.Column("accepted", sa.Boolean, nullable=False),
        sa.Column("run_id", sa.String),
        sa.Column("created", sa.Float, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("origin", sa.Text, nullable=False),
    )
    op.create_index("ix_versions_hash", "versions", ["hash"])
    op.create_table(
        "aliases",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("alias", sa.String, primary_key=True),
        sa.Column("number", sa.Integer, nullable=False),
    )
    op.create_table(
        "artifacts",
        sa.Column("hash", sa.String, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "reviews",
        sa.Column("case_hash", sa.String, primary_key=True),
        sa.Column("run_id", sa.String, nullable=False),
        sa.Column("updated", sa.Float, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
    )
    op.create_table(
        "outputs",
        sa.Column("place", sa.String, primary_key=True),
        sa.Column("digest", sa.String, nullable=False),
        sa.Column("done", sa.Integer, nullable=False),
    )
