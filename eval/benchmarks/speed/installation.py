"""Runs the installed `casebook` command and its server as subprocesses, as a user would."""

import json
import os
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from tempfile import TemporaryFile
from time import perf_counter, sleep
from typing import Any, NamedTuple

import click

JSON_HEADERS = {"Content-Type": "application/json"}
# The number of results that the peers return for a query.
MAX_MATCHES = 10
STARTUP_POLL_INTERVAL_SECONDS = 0.02
# Limits on how much of a failed process's output, or of an error response, an error message quotes.
MAX_ERROR_OUTPUT_BYTES = 1000
MAX_ERROR_RESPONSE_BYTES = 300


class CommandTiming(NamedTuple):
    """The wall-clock time and the CPU time of one command."""

    seconds: float
    cpu_seconds: float


@dataclass(frozen=True)
class Installation:
    """The `casebook` executable of the current environment, bound to one data directory."""

    data_directory: Path
    # Environment variables, without the `CASEBOOK_` prefix.
    settings: Mapping[str, str] = field(default_factory=dict)

    def run_command(self, *arguments: object) -> CommandTiming:
        """Run `casebook` with `arguments` until it exits, and return its timing, including start-up."""
        start_time = perf_counter()
        with self.start_command(*arguments) as process:
            _, wait_status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(wait_status)
        return CommandTiming(perf_counter() - start_time, usage.ru_utime + usage.ru_stime)

    def measure_median_seconds(self, round_count: int, *arguments: object) -> float:
        """Run `casebook` with `arguments` `round_count` times, and return the median wall-clock time."""
        return median(self.run_command(*arguments).seconds for _ in range(round_count))

    @contextmanager
    def start_command(self, *arguments: object) -> Iterator[subprocess.Popen[bytes]]:
        """Start `casebook` with `arguments`, yield the process, and terminate it when the block ends.

        Raise ClickException if the process has already exited with a nonzero status by then.
        """
        executable = Path(sys.executable).with_name("casebook")
        command = [str(argument) for argument in (executable, "--data", self.data_directory, *arguments)]
        with (
            TemporaryFile() as output,
            subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=self._build_environment()
            ) as process,
        ):
            try:
                yield process
            finally:
                exit_code = process.poll()
                process.terminate()
            if exit_code:
                output.seek(0)
                output_tail = output.read()[-MAX_ERROR_OUTPUT_BYTES:].decode(errors="replace")
                raise click.ClickException(f"`casebook {arguments[0]}` failed: {output_tail}")

    @contextmanager
    def start_server(self) -> Iterator[ServerProcess]:
        """Start `casebook serve` on an unused port, and yield the server once it accepts connections."""
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        with self.start_command("serve", "--port", port) as process:
            while process.poll() is None:
                with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                    yield ServerProcess(port, process.pid)
                    return
                sleep(STARTUP_POLL_INTERVAL_SECONDS)

    def _build_environment(self) -> dict[str, str]:
        """Return the environment variables for a subprocess, with `settings` applied."""
        # Inherited settings could connect the benchmark to the user's real database or Slack workspace.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("CASEBOOK_")}
        environment |= {f"CASEBOOK_{name}": value for name, value in self.settings.items()}
        # An installed package has cached bytecode, so allow a checkout to cache it too.
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        return environment


@dataclass(frozen=True)
class ServerProcess:
    """A running `casebook serve` process."""

    port: int
    pid: int

    def open_client(self) -> closing[HttpClient]:
        """Return a context manager that yields a new client of this server and closes it."""
        return closing(HttpClient("127.0.0.1", self.port))

    def read_peak_memory_mb(self) -> float:
        """Return the peak resident set size of the process, in MB."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    def read_cpu_seconds(self) -> float:
        """Return the user and system CPU time that the process has used so far."""
        fields_after_command = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        user_ticks, system_ticks = fields_after_command[11:13]
        return (int(user_ticks) + int(system_ticks)) / os.sysconf("SC_CLK_TCK")


class HttpClient(HTTPConnection):
    """A client built on `http.client`, whose low overhead matters because it shares CPUs with the server."""

    def send_request(
        self, path: str, body: bytes | None = None, headers: Mapping[str, str] = JSON_HEADERS
    ) -> bytes:
        """POST `body` to `path`, or GET `path` if `body` is None, and return the response body.

        Follow a redirect with a GET, as a browser does after submitting a form.
        """
        self.request("GET" if body is None else "POST", path, body, headers)
        response = self.getresponse()
        content = response.read()
        if response.status >= HTTPStatus.BAD_REQUEST:
            excerpt = content[:MAX_ERROR_RESPONSE_BYTES]
            raise click.ClickException(f"{path} answered {response.status}: {excerpt!r}")
        if redirect_path := response.getheader("Location"):
            return self.send_request(redirect_path)
        return content

    def post_json(self, path: str, payload: object, headers: Mapping[str, str] = JSON_HEADERS) -> Any:
        """POST `payload` to `path` as JSON, and return the decoded response, or None if it is empty."""
        return json.loads(self.send_request(path, json.dumps(payload).encode(), headers) or b"null")

    def ask_question(self, text: str, **extra_fields: object) -> Any:
        """Return the API's answer to `text`. `extra_fields` are added to the request body."""
        return self.post_json("/api/v1/ask", {"text": text, "limit": MAX_MATCHES, **extra_fields})
