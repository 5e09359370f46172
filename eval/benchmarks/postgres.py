"""Run a temporary PostgreSQL server on the loopback interface, for tests and benchmarks."""

import os
import secrets
import shutil
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg

from kb.errors import CasebookError

POSTGRES_MISSING_MESSAGE = (
    "PostgreSQL's initdb was not found. Install the server, such as Debian's `postgresql`."
)


def find_postgres_bin_directory() -> Path | None:
    """Return the directory of PostgreSQL's server executables, or None if the server is not installed."""
    # Debian does not put these executables on PATH.
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return Path(initdb).resolve().parent if initdb else None


def find_free_port() -> int:
    """Return a TCP port that is currently unused on the loopback interface."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        _, port = listener.getsockname()
    return int(port)


class PostgresServer:
    """A PostgreSQL cluster that is initialized in `directory` and started with the extra `options`."""

    def __init__(self, directory: Path, options: str) -> None:
        self._options = options
        self._directory = directory
        self._port = find_free_port()
        self._password = secrets.token_hex(12)
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        password_path = directory / "password"
        password_path.write_text(self._password)
        if self._user:
            shutil.chown(directory, self._user)
            shutil.chown(password_path, self._user)
        self._run_program(
            "initdb", "-U", "casebook", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8", "-N"
        )

    def start(self) -> None:
        """Start the server and wait until it accepts connections."""
        options = f"-p {self._port} -h 127.0.0.1 -k '' {self._options}"
        self._run_program("pg_ctl", "start", "--wait", "--log=log", "--options", options)

    def simulate_crash(self) -> None:
        """Stop the server without a checkpoint, so that the next start runs crash recovery."""
        self._run_program("pg_ctl", "stop", "--wait", "--mode=immediate")

    def create_schema(self) -> str:
        """Create an empty schema, which is much faster than a database, and return a URL that selects it."""
        schema_name = f"kb_{secrets.token_hex(4)}"
        server_url = f"postgresql://casebook:{self._password}@127.0.0.1:{self._port}/postgres"
        with psycopg.connect(server_url, autocommit=True) as connection:
            connection.execute(f"CREATE SCHEMA {schema_name}")
        return f"{server_url}?options=-csearch_path%3D{schema_name}"

    def _run_program(self, program: str, *arguments: str) -> None:
        """Run the PostgreSQL executable `program` on this cluster, and raise CasebookError if it fails."""
        bin_directory = find_postgres_bin_directory()
        if bin_directory is None:
            raise CasebookError(POSTGRES_MISSING_MESSAGE)
        result = subprocess.run(
            [bin_directory / program, "-D", "cluster", *arguments],
            cwd=self._directory,
            user=self._user,
            env={"LC_ALL": "C", "PATH": os.defpath},
            capture_output=True,
            text=True,
        )
        if result.returncode:
            raise CasebookError(f"{program} failed: {result.stderr}")


@contextmanager
def run_temporary_postgres(options: str = "") -> Iterator[PostgresServer]:
    """Yield a server that is running with the extra `options`, then stop it and delete its data."""
    with TemporaryDirectory(prefix="casebook-postgres-") as directory:
        server = PostgresServer(Path(directory), options)
        server.start()
        try:
            yield server
        finally:
            if Path(directory, "cluster", "postmaster.pid").exists():
                server.simulate_crash()
