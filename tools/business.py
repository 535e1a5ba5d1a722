"""The example backend: a SQLite database that is seeded on first use.

Every function blocks, so tools call them with `asyncio.to_thread`.
"""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path

MAX_FAILED_CHECKS_PER_ACCOUNT = 5
FAILED_CHECK_WINDOW_SECONDS = 24 * 3600

FAILED_CHECKS_STATEMENT = (
    "CREATE TABLE IF NOT EXISTS failed_checks (account_id TEXT NOT NULL, failed_at REAL NOT NULL)"
)
SETUP_STATEMENTS = (
    "CREATE TABLE accounts (id TEXT PRIMARY KEY, date_of_birth TEXT NOT NULL)",
    """CREATE TABLE invoices (
        id TEXT PRIMARY KEY,
        account_id TEXT NOT NULL REFERENCES accounts,
        cents INTEGER NOT NULL,
        times_charged INTEGER NOT NULL
    )""",
    # The primary key prevents concurrent calls from refunding the same invoice twice.
    """CREATE TABLE refunds (
        invoice_id TEXT PRIMARY KEY REFERENCES invoices,
        cents INTEGER NOT NULL,
        paid_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
    )""",
    """CREATE TABLE tickets (
        id INTEGER PRIMARY KEY,
        subject TEXT NOT NULL,
        opened_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
    )""",
    """INSERT INTO accounts VALUES
        ('A1', '1985-03-03'), ('A2', '1990-07-14'), ('A3', '1972-11-09'), ('A4', '1968-01-20')""",
    """INSERT INTO invoices VALUES
        ('4071', 'A1', 4900, 2), ('4072', 'A1', 4900, 1), ('5230', 'A2', 2900, 2),
        ('6118', 'A3', 4900, 2), ('7305', 'A4', 48000, 2)""",
    "INSERT INTO refunds (invoice_id, cents) VALUES ('6118', 4900)",
    "PRAGMA user_version = 1",
)


class AccountLockedError(Exception):
    """The account has had too many failed identity checks."""


@dataclass(frozen=True)
class Invoice:
    id: str
    account_id: str
    cents: int
    times_charged: int
    refunded: bool

    @property
    def cents_owed(self) -> int:
        return 0 if self.refunded else self.cents * (self.times_charged - 1)


@contextmanager
def open_transaction() -> Iterator[sqlite3.Connection]:
    data_directory = Path(os.getenv("HOOKFLASH_DATA_DIR", ".hookflash"))
    data_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = data_directory / "business.db"
    with closing(sqlite3.connect(path, timeout=20)) as database, database:
        path.chmod(0o600)  # SQLite creates the file with mode 0644, and its journal inherits the mode
        database.execute("BEGIN IMMEDIATE")
        if database.execute("PRAGMA user_version").fetchone() == (0,):
            for statement in SETUP_STATEMENTS:
                database.execute(statement)
        database.execute(FAILED_CHECKS_STATEMENT)
        yield database


def find_invoice(invoice_id: str) -> Invoice | None:
    query = """SELECT id, account_id, cents, times_charged, id IN (SELECT invoice_id FROM refunds)
               FROM invoices WHERE id = ?"""
    with open_transaction() as database:
        row = database.execute(query, (invoice_id,)).fetchone()
    return Invoice(*row) if row else None


def matches_date_of_birth(account_id: str, date_of_birth: date) -> bool:
    """Record a mismatch. Raise `AccountLockedError`, even for the correct date, after too many of them.

    The count is per account, because a new call would reset a count in the call's state. It is checked
    and updated in one transaction, so concurrent calls get no extra attempts.
    """
    count_query = "SELECT count(*) FROM failed_checks WHERE account_id = ?"
    match_query = "SELECT 1 FROM accounts WHERE id = ? AND date_of_birth = ?"
    with open_transaction() as database:
        cutoff = time.time() - FAILED_CHECK_WINDOW_SECONDS
        database.execute("DELETE FROM failed_checks WHERE failed_at < ?", (cutoff,))
        if database.execute(count_query, (account_id,)).fetchone()[0] >= MAX_FAILED_CHECKS_PER_ACCOUNT:
            raise AccountLockedError(account_id)
        if database.execute(match_query, (account_id, date_of_birth.isoformat())).fetchone():
            return True
        database.execute("INSERT INTO failed_checks VALUES (?, ?)", (account_id, time.time()))
        return False


def pay_refund(invoice: Invoice) -> bool:
    """Record a refund for `invoice`. Return False if it already has one."""
    query = "INSERT OR IGNORE INTO refunds (invoice_id, cents) VALUES (?, ?)"
    with open_transaction() as database:
        return database.execute(query, (invoice.id, invoice.cents_owed)).rowcount == 1


def open_ticket(subject: str) -> int:
    query = (
        "INSERT INTO tickets (id, subject) SELECT coalesce(max(id), 1000) + 1, ? FROM tickets RETURNING id"
    )
    with open_transaction() as database:
        return int(database.execute(query, (subject,)).fetchone()[0])
