"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

TIME = sa.DateTime(timezone=True)
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
APPEND_ONLY = ("handoff_ledger", "handoff_cap_changes")


def upgrade() -> None:
    _create_tables()
    _forbid_rewriting()
    op.execute("INSERT INTO handoff_caps (key) VALUES ('*')")


def _forbid_rewriting() -> None:
    if op.get_bind().dialect.name == "sqlite":
        for table in APPEND_ONLY:
            for verb in ("update", "delete"):
                op.execute(
                    f"CREATE TRIGGER {table}_no_{verb} BEFORE {verb} ON {table} "
                    f"BEGIN SELECT RAISE(ABORT, '{table} is append-only'); END"
                )
        return
    op.execute(
        "CREATE FUNCTION handoff_append_only() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' is append-only'; END $$"
    )
    for table in APPEND_ONLY:
        op.execute(
            f"CREATE TRIGGER {table}_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} "
            "FOR EACH STATEMENT EXECUTE FUNCTION handoff_append_only()"
        )


def _create_tables() -> None:
    op.create_table(
        "handoff_agents",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("health", sa.JSON(), nullable=False),
        sa.Column("suspended_at", TIME, nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("resumes", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "handoff_alerts",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("task_id", sa.Text(), nullable=True),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("raised_at", TIME, nullable=False),
        sa.Column("sent_to", sa.JSON(), nullable=True),
        sa.Column("due_at", TIME, nullable=True),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("last_error", sa.Text(), nullable=True),
        sa.Column("delivered_at", TIME, nullable=True),
        sa.Column("lease_token", sa.Text(), nullable=True),
        sa.Column("lease_until", TIME, nullable=True),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("cause"),
    )
    op.create_index(
        "handoff_alerts_due",
        "handoff_alerts",
        ["due_at"],
        unique=False,
        sqlite_where=sa.text("due_at IS NOT NULL"),
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_table(
        "handoff_cap_changes",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("at", TIME, nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("why", sa.Text(), nullable=False),
        sa.Column("before", sa.JSON(), nullable=False),
        sa.Column("after", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("handoff_cap_changes_key", "handoff_cap_changes", ["key"], unique=False)
    op.create_table(
        "handoff_caps",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("per_task_cap_pence", sa.BigInteger(), nullable=True),
        sa.Column("monthly_cap_pence", sa.BigInteger(), nullable=True),
        sa.Column("daily_cap_pence", sa.BigInteger(), nullable=True),
        sa.Column("tasks_per_hour", sa.Integer(), nullable=True),
        sa.Column("approval_above_pence", sa.BigInteger(), nullable=True),
        sa.Column("time_zone", sa.Text(), nullable=True),
        sa.Column("frozen", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_table(
        "handoff_events",
        sa.Column("marketplace", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("listing_id", sa.Text(), nullable=True),
        sa.Column("received_at", TIME, nullable=False),
        sa.Column("handled_at", TIME, nullable=True),
        sa.PrimaryKeyConstraint("marketplace", "id"),
    )
    op.create_index(
        "handoff_events_new",
        "handoff_events",
        ["received_at"],
        unique=False,
        sqlite_where=sa.text("handled_at IS NULL"),
        postgresql_where=sa.text("handled_at IS NULL"),
    )
    op.create_table(
        "handoff_evidence",
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("stored_at", TIME, nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("sha256"),
    )
    op.create_index("handoff_evidence_age", "handoff_evidence", ["stored_at"], unique=False)
    op.create_table(
        "handoff_heartbeats",
        sa.Column("marketplace", sa.Text(), nullable=False),
        sa.Column("swept_at", TIME, nullable=True),
        sa.Column("inbox_cursor", sa.Text(), nullable=True),
        sa.Column("inbox_read_at", TIME, nullable=True),
        sa.PrimaryKeyConstraint("marketplace"),
    )
    op.create_table(
        "handoff_refusals",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("at", TIME, nullable=False),
        sa.Column("simulated", sa.Boolean(), nullable=False),
        sa.Column("month", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("code", sa.Text(), nullable=False),
        sa.Column("asked_pence", sa.BigInteger(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("handoff_refusals_month", "handoff_refusals", ["month"], unique=False)
    op.create_table(
        "handoff_sign_in_attempts",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("since", TIME, nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "handoff_tasks",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("marketplace", sa.Text(), nullable=False),
        sa.Column("simulated", sa.Boolean(), nullable=False),
        sa.Column("month", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("packet", sa.JSON(), nullable=False),
        sa.Column("listing", sa.JSON(), nullable=False),
        sa.Column("quote", sa.JSON(), nullable=False),
        sa.Column("redactions", sa.JSON(), nullable=False),
        sa.Column("warnings", sa.JSON(), nullable=False),
        sa.Column("on_fail", sa.Text(), nullable=False),
        sa.Column("checks_altered", sa.Boolean(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("field_digests", sa.JSON(), nullable=False),
        sa.Column("outline", sa.Text(), nullable=True),
        sa.Column("private_digests", sa.JSON(), nullable=False),
        sa.Column("replayable", sa.Boolean(), nullable=False),
        sa.Column("idempotency_digest", sa.Text(), nullable=True),
        sa.Column("retry_of", sa.Text(), nullable=True),
        sa.Column("listing_id", sa.Text(), nullable=True),
        sa.Column("first_sent_at", TIME, nullable=True),
        sa.Column("last_sent_at", TIME, nullable=True),
        sa.Column("approve_by", TIME, nullable=True),
        sa.Column("approved_at", TIME, nullable=True),
        sa.Column("cancel_requested_at", TIME, nullable=True),
        sa.Column("attention", sa.Text(), nullable=True),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("deadline", TIME, nullable=False),
        sa.Column("outcome_by", TIME, nullable=True),
        sa.Column("ended_at", TIME, nullable=True),
        sa.Column("outcome", sa.JSON(), nullable=True),
        sa.Column("next_action_at", TIME, nullable=True),
        sa.Column("decide_by", TIME, nullable=True),
        sa.Column("woken", sa.Boolean(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("lease_token", sa.Text(), nullable=True),
        sa.Column("lease_until", TIME, nullable=True),
        sa.CheckConstraint(
            "ended_at IS NOT NULL OR next_action_at IS NOT NULL", name="handoff_never_forgotten"
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("handoff_tasks_created", "handoff_tasks", ["created_at"], unique=False)
    op.create_index(
        "handoff_tasks_due",
        "handoff_tasks",
        ["next_action_at"],
        unique=False,
        sqlite_where=sa.text("next_action_at IS NOT NULL"),
        postgresql_where=sa.text("next_action_at IS NOT NULL"),
    )
    op.create_index("handoff_tasks_fingerprint", "handoff_tasks", ["fingerprint", "created_at"], unique=False)
    op.create_index(
        "handoff_tasks_idempotency",
        "handoff_tasks",
        ["idempotency_digest", "key", "simulated"],
        unique=True,
        sqlite_where=sa.text("idempotency_digest IS NOT NULL"),
        postgresql_where=sa.text("idempotency_digest IS NOT NULL"),
    )
    op.create_index(
        "handoff_tasks_listing",
        "handoff_tasks",
        ["marketplace", "listing_id"],
        unique=True,
        sqlite_where=sa.text("listing_id IS NOT NULL"),
        postgresql_where=sa.text("listing_id IS NOT NULL"),
    )
    op.create_index(
        "handoff_tasks_outlined",
        "handoff_tasks",
        ["key", "ended_at"],
        unique=False,
        sqlite_where=sa.text("outline IS NOT NULL"),
        postgresql_where=sa.text("outline IS NOT NULL"),
    )
    op.create_table(
        "handoff_totals",
        sa.Column("simulated", sa.Boolean(), nullable=False),
        sa.Column("month", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("held_pence", sa.BigInteger(), nullable=False),
        sa.Column("paid_pence", sa.BigInteger(), nullable=False),
        sa.Column("last_hash", sa.Text(), nullable=False),
        sa.CheckConstraint("held_pence >= 0", name="handoff_totals_held"),
        sa.PrimaryKeyConstraint("simulated", "month", "key"),
    )
    op.create_table(
        "handoff_users",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("password_hash", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "handoff_answers",
        sa.Column("task_id", sa.Text(), nullable=False),
        sa.Column("submission_id", sa.Text(), nullable=False),
        sa.Column("worker_id", sa.Text(), nullable=False),
        sa.Column("completion_code", sa.Text(), nullable=False),
        sa.Column("answered_at", TIME, nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("files", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["task_id"],
            ["handoff_tasks.id"],
        ),
        sa.PrimaryKeyConstraint("task_id", "submission_id"),
    )
    op.create_table(
        "handoff_climbs",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("month", sa.Text(), nullable=False),
        sa.Column("at", TIME, nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("rung", sa.Text(), nullable=False),
        sa.Column("ending", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("task_id", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["task_id"],
            ["handoff_tasks.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("handoff_climbs_month", "handoff_climbs", ["month"], unique=False)
    op.create_index("handoff_climbs_task", "handoff_climbs", ["task_id"], unique=False)
    op.create_table(
        "handoff_deliveries",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("due_at", TIME, nullable=True),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("last_error", sa.Text(), nullable=True),
        sa.Column("delivered_at", TIME, nullable=True),
        sa.Column("lease_token", sa.Text(), nullable=True),
        sa.Column("lease_until", TIME, nullable=True),
        sa.ForeignKeyConstraint(
            ["id"],
            ["handoff_tasks.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "handoff_deliveries_due",
        "handoff_deliveries",
        ["due_at"],
        unique=False,
        sqlite_where=sa.text("due_at IS NOT NULL"),
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_table(
        "handoff_ledger",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("simulated", sa.Boolean(), nullable=False),
        sa.Column("month", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("task_id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("at", TIME, nullable=False),
        sa.Column("held_pence", sa.BigInteger(), nullable=False),
        sa.Column("paid_pence", sa.BigInteger(), nullable=False),
        sa.Column("fee_pence", sa.BigInteger(), nullable=False),
        sa.Column("tax_pence", sa.BigInteger(), nullable=False),
        sa.Column("currency", sa.Text(), nullable=False),
        sa.Column("native_amount", sa.BigInteger(), nullable=False),
        sa.Column("rate", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=True),
        sa.Column("actor", sa.Text(), nullable=True),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.CheckConstraint("kind IN ('reserve', 'settle', 'release', 'adjust')", name="handoff_ledger_kind"),
        sa.ForeignKeyConstraint(
            ["task_id"],
            ["handoff_tasks.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("handoff_ledger_month", "handoff_ledger", ["month", "id"], unique=False)
    op.create_index("handoff_ledger_task", "handoff_ledger", ["task_id"], unique=False)
    op.create_table(
        "handoff_likenesses",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("task_id", sa.Text(), nullable=False),
        sa.Column("simulated", sa.Boolean(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("tone_0", sa.Integer(), nullable=False),
        sa.Column("tone_1", sa.Integer(), nullable=False),
        sa.Column("tone_2", sa.Integer(), nullable=False),
        sa.Column("tone_3", sa.Integer(), nullable=False),
        sa.Column("cells", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["task_id"],
            ["handoff_tasks.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("handoff_likenesses_once", "handoff_likenesses", ["task_id", "digest"], unique=True)
    op.create_index(
        "handoff_likenesses_tones",
        "handoff_likenesses",
        ["simulated", "tone_0", "tone_1", "tone_2", "tone_3"],
        unique=False,
    )
    op.create_table(
        "handoff_sessions",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("expires_at", TIME, nullable=False),
        sa.ForeignKeyConstraint(
            ["name"],
            ["handoff_users.name"],
        ),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "handoff_submissions",
        sa.Column("task_id", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("submitted_at", TIME, nullable=False),
        sa.Column("first_seen_at", TIME, nullable=False),
        sa.Column("auto_accept_at", TIME, nullable=False),
        sa.Column("decide_by", TIME, nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("files", sa.JSON(), nullable=False),
        sa.Column("judgement", sa.JSON(), nullable=True),
        sa.Column("decision", sa.Text(), nullable=True),
        sa.Column("decided_by", sa.Text(), nullable=True),
        sa.Column("reviewer", sa.Text(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("decided_at", TIME, nullable=True),
        sa.Column("refusal", sa.Text(), nullable=True),
        sa.Column("disputed_at", TIME, nullable=True),
        sa.Column("paid_at", TIME, nullable=True),
        sa.Column("closed_at", TIME, nullable=True),
        sa.ForeignKeyConstraint(
            ["task_id"],
            ["handoff_tasks.id"],
        ),
        sa.PrimaryKeyConstraint("task_id", "id"),
    )
    op.create_index(
        "handoff_submissions_pending",
        "handoff_submissions",
        ["decide_by"],
        unique=False,
        sqlite_where=sa.text("state = 'pending'"),
        postgresql_where=sa.text("state = 'pending'"),
    )
    op.create_table(
        "handoff_timeline",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("task_id", sa.Text(), nullable=False),
        sa.Column("at", TIME, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["task_id"],
            ["handoff_tasks.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("handoff_timeline_task", "handoff_timeline", ["task_id"], unique=False)
    op.create_table(
        "handoff_waits",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("resumer", sa.Text(), nullable=False),
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("call_id", sa.Text(), nullable=False),
        sa.Column("task_id", sa.Text(), nullable=False),
        sa.Column("resumed_at", TIME, nullable=True),
        sa.Column("due_at", TIME, nullable=True),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("last_error", sa.Text(), nullable=True),
        sa.Column("delivered_at", TIME, nullable=True),
        sa.Column("lease_token", sa.Text(), nullable=True),
        sa.Column("lease_until", TIME, nullable=True),
        sa.ForeignKeyConstraint(
            ["task_id"],
            ["handoff_tasks.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "handoff_waits_call", "handoff_waits", ["resumer", "run_id", "call_id", "task_id"], unique=True
    )
    op.create_index(
        "handoff_waits_due",
        "handoff_waits",
        ["due_at"],
        unique=False,
        sqlite_where=sa.text("due_at IS NOT NULL"),
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_index("handoff_waits_task", "handoff_waits", ["task_id"], unique=False)
