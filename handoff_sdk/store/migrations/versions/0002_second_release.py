"""All that the second release adds. Nothing is changed or removed, so the first can share the store."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _admit_format_0001()

    for name in ("phase", "submission_id", "actor"):
        op.add_column("handoff_timeline", sa.Column(name, sa.Text()))
    _fill_opened_entries()

    op.add_column("handoff_tasks", sa.Column("gaps", sa.JSON()))
    op.add_column("handoff_tasks", sa.Column("listing_review", sa.JSON()))
    op.create_index("handoff_tasks_month", "handoff_tasks", ["month", "created_at"])
    op.add_column("handoff_tasks", sa.Column("traceparent", sa.Text()))

    attempts = sa.Column("attempts", sa.Integer(), nullable=False, server_default=sa.text("0"))
    op.add_column("handoff_submissions", attempts)
    op.add_column("handoff_submissions", sa.Column("retry_at", sa.DateTime(timezone=True)))
    op.add_column("handoff_submissions", sa.Column("unchecked", sa.Text()))
    op.add_column("handoff_events", sa.Column("submission_id", sa.Text()))
    op.add_column("handoff_heartbeats", sa.Column("progressed_at", sa.DateTime(timezone=True)))

    _add_sentence_checks()
    _add_gateway()
    _add_webhook_log()
    _add_workers()
    _add_campaigns()
    _add_parents_and_journal()

    op.add_column("handoff_ledger", sa.Column("idempotency_digest", sa.Text()))
    keyed = sa.text("idempotency_digest IS NOT NULL")
    op.create_index(
        "handoff_ledger_idempotency",
        "handoff_ledger",
        ["idempotency_digest"],
        unique=True,
        sqlite_where=keyed,
        postgresql_where=keyed,
    )


def _add_sentence_checks() -> None:
    op.add_column("handoff_tasks", sa.Column("implied_checks", sa.JSON()))
    op.add_column("handoff_submissions", sa.Column("corrected_values", sa.JSON()))
    op.create_table(
        "handoff_model_calls",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("month", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text()),
        sa.Column("work_digest", sa.Text(), nullable=False),
        sa.Column("opinion", sa.JSON()),
        sa.Column("input_tokens", sa.BigInteger()),
        sa.Column("output_tokens", sa.BigInteger()),
    )
    for column in ("month", "subject"):
        op.create_index(f"handoff_model_calls_{column}", "handoff_model_calls", [column])


def _add_webhook_log() -> None:
    time = sa.DateTime(timezone=True)
    deliveries = sa.Column("deliveries", sa.BigInteger(), nullable=False, server_default=sa.text("0"))
    op.add_column("handoff_events", deliveries)
    op.add_column("handoff_events", sa.Column("delivered_at", time))
    only = sa.text("delivered_at IS NOT NULL")
    op.create_index(
        "handoff_events_delivered",
        "handoff_events",
        ["delivered_at"],
        sqlite_where=only,
        postgresql_where=only,
    )
    op.create_table(
        "handoff_webhook_refusals",
        sa.Column("marketplace", sa.Text(), primary_key=True),
        sa.Column("code", sa.Text(), primary_key=True),
        sa.Column("count", sa.BigInteger(), nullable=False),
        sa.Column("last_at", time, nullable=False),
        sa.Column("last_cause", sa.Text(), nullable=False),
    )


def _admit_format_0001() -> None:
    """Its code may use the store, but not copy it."""
    conn = op.get_bind()
    if not sa.inspect(conn).has_table("handoff_schema_version"):
        op.create_table("handoff_schema_version", sa.Column("version_num", sa.String(32), primary_key=True))
        op.execute("INSERT INTO handoff_schema_version VALUES ('0001')")
    if conn.dialect.name == "sqlite":
        # Its `store copy` would leave out all that is newer. That ends by creating a trigger of this name,
        # so taking the name makes it fail and roll back.
        op.execute(
            "CREATE TRIGGER handoff_caps_moved_insert BEFORE INSERT ON handoff_caps BEGIN SELECT 1; END"
        )


def _fill_opened_entries() -> None:
    """Format 0001 has only words: "ACTOR opened TASK_ID/SUBMISSION_ID." or "ACTOR opened TASK_ID."."""
    conn = op.get_bind()
    opened = conn.exec_driver_sql("SELECT id, task_id, detail FROM handoff_timeline WHERE kind = 'opened'")
    fields = []
    for entry_id, task_id, detail in opened:
        actor, found, rest = detail.removesuffix(".").partition(f" opened {task_id}")
        if found:
            fields.append({"id": entry_id, "actor": actor, "submission_id": rest[1:] or None})
    if fields:
        fill = "UPDATE handoff_timeline SET actor = :actor, submission_id = :submission_id WHERE id = :id"
        conn.execute(sa.text(fill), fields)


def _add_gateway() -> None:
    time = sa.DateTime(timezone=True)
    op.add_column("handoff_tasks", sa.Column("posted_by", sa.Text()))
    for name, kind in (("paid_pence", sa.BigInteger()), ("position", sa.BigInteger()), ("key", sa.Text())):
        op.add_column("handoff_timeline", sa.Column(name, kind))
    op.create_table(
        "handoff_event_readers",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("due_at", time),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("last_error", sa.Text()),
        sa.Column("delivered_at", time),
        sa.Column("lease_token", sa.Text()),
        sa.Column("lease_until", time),
    )
    op.create_table(
        "handoff_tokens",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("digest", sa.Text(), nullable=False, unique=True),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created_at", time, nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("expires_at", time),
        sa.Column("revoked_at", time),
        sa.Column("revoked_by", sa.Text()),
    )
    for table, name, columns, where in (
        ("handoff_timeline", "unplaced", ["id"], "position IS NULL"),
        ("handoff_timeline", "position", ["position"], "position IS NOT NULL"),
        ("handoff_timeline", "key", ["key", "position"], "position IS NOT NULL"),
        ("handoff_event_readers", "due", ["due_at"], "due_at IS NOT NULL"),
    ):
        only = sa.text(where)
        op.create_index(
            f"{table}_{name}",
            table,
            columns,
            unique=name == "position",
            sqlite_where=only,
            postgresql_where=only,
        )


def _add_workers() -> None:
    time = sa.DateTime(timezone=True)
    for column in (
        sa.Column("worker", sa.Text()),
        sa.Column("reused_photo", sa.Boolean()),
        sa.Column("version", sa.Integer(), nullable=False, server_default=sa.text("1")),
        sa.Column("revision", sa.Text()),
        sa.Column("fix_reason", sa.Text()),
        sa.Column("fix_due_at", time),
        sa.Column("fix_requested_at", time),
    ):
        op.add_column("handoff_submissions", column)
    known = sa.text("worker IS NOT NULL")
    op.create_index(
        "handoff_submissions_worker",
        "handoff_submissions",
        ["worker"],
        sqlite_where=known,
        postgresql_where=known,
    )
    op.create_table(
        "handoff_earlier_versions",
        sa.Column("task_id", sa.Text(), sa.ForeignKey("handoff_tasks.id"), primary_key=True),
        sa.Column("submission_id", sa.Text(), primary_key=True),
        sa.Column("version", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("submitted_at", time, nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("files", sa.JSON(), nullable=False),
        sa.Column("verdict", sa.Text()),
        sa.Column("fix_reason", sa.Text()),
    )
    op.create_table(
        "handoff_blocked_workers",
        sa.Column("marketplace", sa.Text(), primary_key=True),
        sa.Column("worker", sa.Text(), primary_key=True),
        sa.Column("at", time, nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("why", sa.Text(), nullable=False),
    )


def _add_campaigns() -> None:
    time, text, number, flag = sa.DateTime(timezone=True), sa.Text(), sa.BigInteger(), sa.Boolean()
    op.add_column("handoff_tasks", sa.Column("campaign_id", text))
    op.add_column("handoff_tasks", sa.Column("campaign_line", sa.Integer()))
    op.create_table(
        "handoff_campaigns",
        sa.Column("id", text, primary_key=True),
        *(
            sa.Column(name, text, nullable=False)
            for name in ("name", "key", "marketplace", "status", "digest")
        ),
        *(
            sa.Column(name, flag, nullable=False)
            for name in ("simulated", "first_answers_checked", "paused_by_token")
        ),
        *(sa.Column(name, sa.JSON(), nullable=False) for name in ("rules", "columns", "fields")),
        *(sa.Column(name, number, nullable=False) for name in ("budget_pence", "most_pence", "used_pence")),
        *(sa.Column(name, text) for name in ("why", "posted_by", "approved_by")),
        *(sa.Column(name, time) for name in ("approve_by", "approved_at", "ended_at")),
        sa.Column("refused_line", sa.Integer()),
        sa.Column("refused_pence", number),
        sa.Column("created_at", time, nullable=False),
    )
    op.create_table(
        "handoff_campaign_rows",
        sa.Column("campaign_id", text, sa.ForeignKey("handoff_campaigns.id"), primary_key=True),
        sa.Column("line", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("status", text, nullable=False),
        sa.Column("cells", sa.JSON(), nullable=False),
        *(sa.Column(name, sa.JSON()) for name in ("packet", "private_digests", "agreed")),
        sa.Column("same_as", sa.Integer()),
        sa.Column("posts", sa.Integer(), nullable=False),
        sa.Column("note", text),
    )
    op.create_index("handoff_campaigns_name", "handoff_campaigns", ["name", "key", "simulated"], unique=True)
    op.create_index(
        "handoff_campaign_rows_status", "handoff_campaign_rows", ["campaign_id", "status", "line"]
    )
    for table, name, columns, where in (
        ("handoff_campaigns", "active", ["created_at"], "ended_at IS NULL"),
        ("handoff_campaign_rows", "same", ["campaign_id", "same_as"], "same_as IS NOT NULL"),
        ("handoff_tasks", "campaign", ["campaign_id", "campaign_line"], "campaign_id IS NOT NULL"),
        ("handoff_tasks", "campaign_open", ["campaign_id"], "campaign_id IS NOT NULL AND ended_at IS NULL"),
    ):
        only = sa.text(where)
        op.create_index(f"{table}_{name}", table, columns, sqlite_where=only, postgresql_where=only)


def _add_parents_and_journal() -> None:
    op.add_column("handoff_caps", sa.Column("parent", sa.Text()))
    only = sa.text("parent IS NOT NULL")
    op.create_index(
        "handoff_caps_parent", "handoff_caps", ["parent"], sqlite_where=only, postgresql_where=only
    )
    op.create_index("handoff_ledger_booked", "handoff_ledger", ["at", "id"])
