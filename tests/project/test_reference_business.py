"""The business logic of the reference call center."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date

import pytest

from tools import business


def test_concurrent_refund_requests_are_paid_once(tmp_path, monkeypatch):
    monkeypatch.setenv("HOOKFLASH_DATA_DIR", str(tmp_path / "new"))
    barrier = threading.Barrier(8)

    def request_refund(_):
        barrier.wait()  # the threads also race to create the database
        invoice = business.find_invoice("4071")
        barrier.wait()
        return business.pay_refund(invoice)

    with ThreadPoolExecutor(8) as executor:
        assert sum(executor.map(request_refund, range(8))) == 1
    with closing(sqlite3.connect(tmp_path / "new" / "business.db")) as database:
        assert database.execute("SELECT cents FROM refunds WHERE invoice_id = '4071'").fetchall() == [(4900,)]
    assert business.find_invoice("4071").cents_owed == 0


def test_invoice_id_is_not_interpreted_as_sql():
    assert business.find_invoice("' OR '1'='1") is None


def test_date_of_birth_verifies_only_its_own_account():
    assert business.matches_date_of_birth("A1", date(1985, 3, 3))
    assert not business.matches_date_of_birth("A2", date(1985, 3, 3))


def test_tickets_are_numbered_in_order():
    assert [business.open_ticket("first"), business.open_ticket("second")] == [1001, 1002]


def test_concurrent_wrong_dates_lock_only_their_account_until_the_window_ends(monkeypatch):
    def is_checked(day):
        try:
            return not business.matches_date_of_birth("A1", date(1980, 1, day))
        except business.AccountLockedError:
            return False

    with ThreadPoolExecutor(8) as executor:
        assert sum(executor.map(is_checked, range(1, 25))) == business.MAX_FAILED_CHECKS_PER_ACCOUNT
    with pytest.raises(business.AccountLockedError):
        business.matches_date_of_birth("A1", date(1985, 3, 3))
    assert business.matches_date_of_birth("A2", date(1990, 7, 14))
    monkeypatch.setattr(business, "FAILED_CHECK_WINDOW_SECONDS", 0)
    assert business.matches_date_of_birth("A1", date(1985, 3, 3))


def test_database_is_private_in_a_public_directory(tmp_path, monkeypatch):
    tmp_path.chmod(0o755)
    monkeypatch.setenv("HOOKFLASH_DATA_DIR", str(tmp_path))
    business.find_invoice("4071")
    assert (tmp_path / "business.db").stat().st_mode & 0o777 == 0o600
