"""The epoch of each checkpoint, which keeps a superseded call from overwriting the call that resumed it."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("checkpoints", sa.Column("epoch", sa.BigInteger(), nullable=False, server_default="0"))
