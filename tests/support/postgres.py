"""A pytest plugin (see `addopts`) that starts one real PostgreSQL server for the test run."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest

from tests.support.ports import find_free_port


def find_postgres_bin_directory():
    on_path = shutil.which("initdb")
    found = [Path(on_path)] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not found:
        pytest.skip("PostgreSQL is not installed")
    return found[-1].resolve().parent


class PostgresServer:
    def __init__(self, bin_directory, directory):
        self.bin_directory = bin_directory
        self.directory = directory
        self.port = find_free_port()
        self.owner = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        if self.owner:
            shutil.chown(directory, self.owner)
        self._run_program("initdb", "--auth=trust", "--username=postgres", "--no-sync", "--encoding=UTF8")

    def _run_program(self, program, *arguments):
        command = [self.bin_directory / program, "-D", f"{self.directory}/data", *arguments]
        subprocess.run(command, user=self.owner, cwd=self.directory, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -k {self.directory} -h 127.0.0.1 -c fsync=off"
        self._run_program("pg_ctl", "start", "--wait", "-l", f"{self.directory}/log", "-o", options)

    def stop(self):
        self._run_program("pg_ctl", "stop", "--wait", "--mode=fast")

    def get_url(self, database):
        return f"postgresql://postgres@/{database}?host={self.directory}&port={self.port}"


@pytest.fixture(scope="session")
def postgres_server():
    pytest.importorskip("psycopg", reason="the postgres extra is not installed")
    # Not tmp_path: the postgres user cannot enter it, and a socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="hookflash-pg-") as directory:
        server = PostgresServer(find_postgres_bin_directory(), directory)
        server.start()
        yield server
        server.stop()


@pytest.fixture
def postgres_url(postgres_server):
    """The URL of a new, empty database."""
    import psycopg

    database = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(postgres_server.get_url("postgres"), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {database}")
    return postgres_server.get_url(database)


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    """None for the default SQLite database, and then the URL of a PostgreSQL one."""
    return request.getfixturevalue("postgres_url") if request.param == "postgres" else None
