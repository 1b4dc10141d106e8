"""A private, throwaway PostgreSQL cluster, for tests and benchmarks."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg

ROLE = "handoff"
NOT_DURABLE = {"fsync": "off", "synchronous_commit": "off", "full_page_writes": "off"}


def program(name):
    """Debian keeps the server's programs off the PATH, in a folder for each version."""
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda path: float(path.parts[-3]))
    found = str(debian[-1]) if debian else shutil.which(name)
    if found is None:
        raise RuntimeError(f"PostgreSQL's {name} was not found. Install it: apt-get install postgresql")
    return found


def _database(url):
    return url.rpartition("/")[2]


class Server:
    def __init__(self, folder, settings):
        self.folder = folder
        self.log = folder / "log"
        self._data = folder / "data"
        self._password = secrets.token_hex(12)
        # PostgreSQL refuses to run as root.
        self._account = {"user": "nobody", "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        (folder / "password").write_text(self._password)
        if self._account:
            for path in (folder, folder / "password"):
                shutil.chown(path, "nobody")
        self._run(
            "initdb",
            *("--username", ROLE, "--pwfile", folder / "password", "--auth", "scram-sha-256"),
            *("--encoding", "UTF8", "--locale", "C", "--no-sync"),
        )
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
        } | settings
        with (self._data / "postgresql.conf").open("a") as conf:
            conf.writelines(f"{name} = '{value}'\n" for name, value in settings.items())

    def url(self, *, like=None):
        """A fresh database: empty, or a copy of the idle one at the URL `like`."""
        name = f"store_{secrets.token_hex(6)}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {_database(like) if like else 'template0'}")
        return self._url_of(name)

    def drop(self, url):
        self.execute(f"DROP DATABASE {_database(url)} WITH (FORCE)")

    def execute(self, statement):
        """Runs one statement as the superuser, and returns its rows, if it has any."""
        with psycopg.connect(self._url_of("postgres"), autocommit=True) as conn:
            cursor = conn.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log", self.log)

    def stop(self, mode="fast"):
        """`fast` ends every session and shuts down cleanly; `immediate` is a crash."""
        if (self._data / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "--wait", "--mode", mode)

    def restart(self, mode="fast"):
        self.stop(mode)
        self.start()

    def _url_of(self, database):
        return f"postgresql://{ROLE}:{self._password}@127.0.0.1:{self.port}/{database}"

    def _run(self, name, *arguments):
        command = [program(name), *arguments, "--pgdata", self._data]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **self._account)
        if done.returncode:
            logged = self.log.read_text()[-2000:] if self.log.exists() else ""
            raise RuntimeError(f"{name} failed:\n{done.stderr}{logged}")


@contextmanager
def server(*, fast=False, **settings):
    """Commits are durable unless `fast`. Other keywords are settings for postgresql.conf."""
    with tempfile.TemporaryDirectory(prefix="handoff-postgres-") as folder:
        cluster = Server(Path(folder), (NOT_DURABLE if fast else {}) | settings)
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.stop("immediate")
