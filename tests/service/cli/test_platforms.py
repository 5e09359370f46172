"""The command line under legacy encodings and under a simulation of Windows."""

import os
import pty
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.support.processes import CASEBOOK_COMMAND
from tests.support.sample_sources import PUBLIC_ERROR, PUBLIC_URL, TONER_CASE, TONER_ERROR

pytestmark = pytest.mark.slow

TIMEOUT_SECONDS = 120
UNICODE_COMMAND = "toner import --name 'café→日本語🙂'"
# `sys.platform` stays as it is, because libraries would load their Windows extension modules.
WINDOWS_SIMULATION = """
import errno, os, select, shutil, signal, stat, subprocess, sys, types
from service import runtime

runtime.IS_WINDOWS = True
for name in "fcntl grp pty pwd readline resource syslog termios tty uvloop".split():
    sys.modules[name] = None
for name in set(signal.Signals.__members__) - {"SIGABRT", "SIGFPE", "SIGILL", "SIGINT", "SIGSEGV", "SIGTERM"}:
    delattr(signal, name)
for name in '''POSIX_SPAWN_DUP2 chown fork getpgid getpgrp killpg mkfifo nice posix_spawn posix_spawnp
               sched_getaffinity setsid tcgetpgrp'''.split():
    vars(os).pop(name, None)
subprocess._USE_POSIX_SPAWN = False
os.process_cpu_count = os.cpu_count

def select_sockets(readers, writers, errors, timeout=None, select=select.select):
    for file in (*readers, *writers):
        if not stat.S_ISSOCK(os.fstat(file if isinstance(file, int) else file.fileno()).st_mode):
            raise OSError(errno.ENOTSOCK, "select accepts only sockets")
    return select(readers, writers, errors, timeout)

def fstat_without_pipe_inodes(descriptor, fstat=os.fstat):
    result = fstat(descriptor)
    return result if stat.S_ISREG(result.st_mode) else os.stat_result((result.st_mode, *[0] * 9))

select.select, os.fstat = select_sockets, fstat_without_pipe_inodes
shutil.sys = types.SimpleNamespace(**vars(sys) | {"platform": "win32"})
shutil._winapi = types.SimpleNamespace(NeedCurrentDirectoryForExePath=lambda name: False)
os.environ["PATHEXT"] = ".cmd"
# A background job inherits SIGINT ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
"""
# The last argument of CASEBOOK_COMMAND is the script that runs the command line.
WINDOWS_CASEBOOK_COMMAND = [*CASEBOOK_COMMAND[:-1], WINDOWS_SIMULATION + CASEBOOK_COMMAND[-1]]
IMPORT_ALL_SCRIPT = """
import importlib, pathlib
root = pathlib.Path(runtime.__file__).parent.parent
for package in ("kb", "indexer", "service"):
    for path in (root / package).rglob("*.py"):
        # Alembic's env.py runs a migration when it is imported.
        if path.name != "env.py":
            name = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
            print(importlib.import_module(name).__name__)
"""


def run_process(command, **options):
    return subprocess.run(command, capture_output=True, timeout=TIMEOUT_SECONDS, **options)


@pytest.fixture
def start_on_windows(shared_server, data_directory):
    """A context manager that starts `casebook run -- *arguments` under WINDOWS_SIMULATION."""

    @contextmanager
    def start_command(*arguments, **streams):
        run_arguments = ["run", "--server", shared_server.url, "--", *arguments]
        command = [*WINDOWS_CASEBOOK_COMMAND, "--data", data_directory, *run_arguments]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(command, **(pipes | streams), start_new_session=True) as process:
            try:
                yield process
            finally:
                process.kill()

    return start_command


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_redirected_output_is_utf8_under_a_legacy_encoding(
    encoding, sample_data_directory, run_cli, tmp_path, monkeypatch
):
    source_directory = tmp_path / "cases"
    source_directory.mkdir()
    case = TONER_CASE.replace("toner import --all", UNICODE_COMMAND)
    (source_directory / "toner.md").write_text(case, encoding="utf-8")
    assert run_cli("add", source_directory).exit_code == 0
    monkeypatch.setenv("PYTHONIOENCODING", encoding)
    base_command = [*CASEBOOK_COMMAND, "--data", sample_data_directory]

    text = run_process([*base_command, "ask", TONER_ERROR]).stdout.decode()
    assert UNICODE_COMMAND in text
    assert "│" in text
    markdown = run_process([*base_command, "ask", "--format", "markdown", TONER_ERROR]).stdout.decode()
    assert UNICODE_COMMAND in markdown
    chat_output = run_process([*base_command, "chat"], input=TONER_ERROR.encode()).stdout.decode()
    assert UNICODE_COMMAND in chat_output
    failure = run_process([*base_command, "run", "--", "sh", "-c", f"echo '{TONER_ERROR}'; exit 3"])
    assert failure.returncode == 3
    assert UNICODE_COMMAND in failure.stderr.decode()
    assert "日本語" in run_process([*base_command, "日本語"]).stderr.decode()


def test_legacy_terminal_shows_escapes_for_characters_outside_its_encoding(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    controller_fd, terminal_fd = pty.openpty()
    with os.fdopen(controller_fd, "rb", 0) as controller, os.fdopen(terminal_fd, "wb", 0) as stderr:
        subprocess.run([*CASEBOOK_COMMAND, "é日"], stderr=stderr, timeout=TIMEOUT_SECONDS)
        assert b"\xe9\\u65e5" in controller.read(4096)


def test_every_module_imports_on_windows():
    # These two libraries choose between fcntl and a Windows module by `sys.platform`.
    script = f"import filelock, mcp\n{WINDOWS_SIMULATION}{IMPORT_ALL_SCRIPT}"
    result = run_process([sys.executable, "-c", script], text=True)
    assert result.returncode == 0, result.stderr
    assert {"kb", "indexer", "service.cli.terminal.relay"} <= set(result.stdout.split())


def test_windows_passes_input_and_separate_output_streams_through(start_on_windows):
    payload = b"in\x00\xff\r\n" * 200_000
    with start_on_windows("sh", "-c", "cat; sleep 0.3; printf warning >&2") as process:
        assert process.communicate(payload, TIMEOUT_SECONDS) == (payload, b"warning")
    assert process.returncode == 0


def test_windows_keeps_the_order_of_streams_that_share_a_file(start_on_windows, tmp_path):
    script = "for n in $(seq 200); do echo $n; echo $n >&2; done"
    log_path = tmp_path / "log"
    with (
        log_path.open("wb") as log,
        start_on_windows("sh", "-c", script, stdout=log, stderr=log) as process,
    ):
        assert process.wait(TIMEOUT_SECONDS) == 0
    assert log_path.read_text().split() == [str(number) for number in range(1, 201) for _ in range(2)]


def test_windows_resolves_a_cmd_file_and_looks_up_its_failure(start_on_windows, tmp_path, monkeypatch):
    # Node.js installs a POSIX script named `npm` beside `npm.cmd`.
    for name, script in {
        "npm": "exit 9",
        "npm.cmd": f"echo \"$1\"; echo '{PUBLIC_ERROR}' >&2; exit 3",
    }.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    with start_on_windows("npm", "test") as process:
        stdout, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
    assert (process.returncode, stdout) == (3, b"test\n")
    assert PUBLIC_URL.encode() in stderr


def test_windows_reports_a_missing_command(start_on_windows):
    with start_on_windows("neuron-ls") as process:
        assert b"neuron-ls: command not found" in process.communicate(timeout=TIMEOUT_SECONDS)[1]
    assert process.returncode == 127


def test_windows_waits_for_the_command_after_ctrl_c_and_does_no_lookup(start_on_windows):
    script = "trap 'sleep 0.5; echo cleaned up; exit 5' INT; echo ready; while :; do sleep 0.05; done"
    with start_on_windows("sh", "-c", script) as process:
        assert process.stdout.readline() == b"ready\n"
        # A console sends Ctrl-C to every attached process.
        os.killpg(process.pid, signal.SIGINT)
        assert process.communicate(timeout=TIMEOUT_SECONDS) == (b"cleaned up\n", b"")
    assert process.returncode == 5


def test_windows_does_no_lookup_after_the_reader_closes_the_pipe(start_on_windows):
    with start_on_windows("sh", "-c", "trap '' PIPE; yes 2>/dev/null") as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.wait(TIMEOUT_SECONDS), process.stderr.read()) == (1, b"")


def test_windows_does_not_wait_for_a_daemon_and_keeps_its_output(start_on_windows):
    with start_on_windows("sh", "-c", "exec 3<&0; (read word <&3; echo $word) & echo started") as process:
        assert process.wait(TIMEOUT_SECONDS) == 0
        assert process.communicate(b"later\n", TIMEOUT_SECONDS)[0] == b"started\nlater\n"


@pytest.mark.parametrize(
    ("base_command", "expected_keys"),
    [(CASEBOOK_COMMAND, b"Ctrl-D"), (WINDOWS_CASEBOOK_COMMAND, b"Ctrl-Z and Enter")],
    ids=["posix", "windows"],
)
def test_ask_names_the_platforms_eof_keys(base_command, expected_keys, shared_server, data_directory):
    controller_fd, terminal_fd = pty.openpty()
    with os.fdopen(controller_fd, "wb", 0) as controller, os.fdopen(terminal_fd, "rb", 0) as stdin:
        controller.write(f"{PUBLIC_ERROR}\n\x04".encode())
        result = run_process(
            [*base_command, "--data", data_directory, "ask", "--server", shared_server.url], stdin=stdin
        )
    assert expected_keys in result.stderr
    assert PUBLIC_URL.encode() in result.stdout
