"""`casebook run` on POSIX: streams, exit status and signals."""

import os
import pty
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.support.processes import CASEBOOK_COMMAND
from tests.support.sample_sources import PUBLIC_ERROR, PUBLIC_URL

pytestmark = pytest.mark.slow

TIMEOUT_SECONDS = 60
MAX_RESIDENT_KIB = 150_000
# A background job inherits SIGINT and SIGQUIT ignored, nohup adds SIGHUP, and `run` leaves them ignored.
RESET_SIGNALS_SCRIPT = """
import os, signal, sys
for name in ("SIGINT", "SIGQUIT", "SIGHUP", "SIGTERM"):
    signal.signal(signal.Signals[name], signal.SIG_DFL)
os.execv(sys.argv[1], sys.argv[1:])
"""
LOGIN_TTY_SCRIPT = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
COUNT_SIGINT_SCRIPT = """
import signal, time
received_signals = []
signal.signal(signal.SIGINT, lambda number, _frame: received_signals.append(number))
print("ready", flush=True)
while not received_signals:
    time.sleep(0.01)
time.sleep(0.5)
print("received", len(received_signals))
"""
CASEBOOK_WITH_DEFAULT_SIGNALS = [sys.executable, "-c", RESET_SIGNALS_SCRIPT, *CASEBOOK_COMMAND]
PIPED_STREAMS = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@pytest.fixture
def start_command(shared_server, data_directory):
    """A context manager that starts `casebook run *options -- *arguments` and yields the process."""

    @contextmanager
    def start_process(*arguments, options=(), **streams):
        run_arguments = ["run", "--server", shared_server.url, *options, "--", *arguments]
        command = [*CASEBOOK_WITH_DEFAULT_SIGNALS, "--data", data_directory, *run_arguments]
        with subprocess.Popen(command, **(PIPED_STREAMS | streams), start_new_session=True) as process:
            try:
                yield process
            finally:
                process.kill()

    return start_process


@pytest.fixture
def run_script(start_command):
    """A function that runs a shell script under `casebook run` and returns a CompletedProcess."""

    def run_to_completion(script, input=b"", **start_arguments):
        with start_command("sh", "-c", script, **start_arguments) as process:
            stdout, stderr = process.communicate(input, timeout=TIMEOUT_SECONDS)
            return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    return run_to_completion


def test_successful_command_has_its_streams_passed_through_unchanged(run_script):
    result = run_script(r"cat; printf 'warn\377' >&2", b"in\x00\xff\r")
    assert (result.returncode, result.stdout, result.stderr) == (0, b"in\x00\xff\r", b"warn\xff")


def test_failed_command_keeps_its_exit_status_and_gets_the_fix(run_script, tmp_path):
    summary_path = tmp_path / "summary.md"
    summary_path.write_text("earlier\n")
    result = run_script(
        f"echo building; echo '{PUBLIC_ERROR}' >&2; exit 3", options=["--summary", summary_path]
    )
    assert (result.returncode, result.stdout) == (3, b"building\n")
    assert result.stderr.startswith(PUBLIC_ERROR.encode())
    assert PUBLIC_URL.encode() in result.stderr
    summary = summary_path.read_text()
    assert summary.startswith("earlier\n")
    assert f"<{PUBLIC_URL}>" in summary


def test_exit_status_is_kept_when_the_lookup_fails(run_script):
    result = run_script("echo oops; exit 7", options=["--source", "nonexistent"])
    assert result.returncode == 7
    assert b"The lookup failed" in result.stderr


def test_streams_that_share_a_file_keep_their_order(run_script):
    result = run_script("for n in $(seq 200); do echo $n; echo $n >&2; done", stderr=subprocess.STDOUT)
    assert result.stdout.split() == [str(number).encode() for number in range(1, 201) for _ in range(2)]


def test_killed_command_is_looked_up_and_its_signal_is_propagated(run_script):
    result = run_script(f"echo '{PUBLIC_ERROR}'; kill -KILL $$")
    assert result.returncode == -signal.SIGKILL
    assert PUBLIC_URL.encode() in result.stderr


def test_missing_command_is_looked_up_and_exits_with_status_127(start_command):
    with start_command("neuron-ls") as process:
        _, stderr = process.communicate()
    assert b"not on PATH" in stderr
    assert process.returncode == 127


@pytest.mark.parametrize("signal_name", ["TERM", "INT", "QUIT", "HUP"])
def test_signal_is_forwarded_to_the_command_and_skips_the_lookup(start_command, signal_name):
    script = f"trap 'echo cleaned up; exit 5' {signal_name}; echo ready; while :; do sleep 0.05; done"
    with start_command("sh", "-c", script) as process:
        assert process.stdout.readline() == b"ready\n"
        process.send_signal(signal.Signals[f"SIG{signal_name}"])
        assert process.communicate(timeout=TIMEOUT_SECONDS) == (b"cleaned up\n", b"")
    assert process.returncode == 5


def test_ignored_signal_stays_ignored_for_the_command():
    ignore_sigint = ["sh", "-c", 'trap "" INT; exec "$@"', "sh"]
    command = [*ignore_sigint, *CASEBOOK_COMMAND, "run", "--", "sh", "-c", "kill -INT $$; echo survived"]
    assert subprocess.check_output(command, timeout=TIMEOUT_SECONDS) == b"survived\n"


def test_ctrl_c_reaches_the_command_once():
    controller_fd, terminal_fd = pty.openpty()
    run_command = [*CASEBOOK_WITH_DEFAULT_SIGNALS, "run", "--", sys.executable, "-c", COUNT_SIGINT_SCRIPT]
    with (
        subprocess.Popen([sys.executable, "-c", LOGIN_TTY_SCRIPT, *run_command], stdin=terminal_fd),
        os.fdopen(controller_fd, "r+b", 0) as controller,
    ):
        assert controller.readline() == b"ready\r\n"
        controller.write(b"\x03")
        assert controller.readline().endswith(b"received 1\r\n")
    os.close(terminal_fd)


def test_closing_the_output_pipe_ends_the_command_with_sigpipe(start_command):
    with start_command("yes") as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(TIMEOUT_SECONDS) == -signal.SIGPIPE
        assert process.stderr.read() == b""


def test_daemon_is_not_waited_for_and_keeps_its_output(start_command):
    with start_command("sh", "-c", "exec 3<&0; (read word <&3; echo $word) & echo started") as process:
        assert process.wait(TIMEOUT_SECONDS) == 0
        stdout, _ = process.communicate(b"later\n")
    assert stdout == b"started\nlater\n"


def test_memory_does_not_grow_with_the_output(start_command):
    script = "head -c 250000000 /dev/zero; grep VmHWM /proc/$PPID/status >&2"
    with start_command("sh", "-c", script, stdout=subprocess.DEVNULL) as process:
        _, stderr = process.communicate()
    peak_resident_kib = int(stderr.split()[1])
    assert peak_resident_kib < MAX_RESIDENT_KIB


def test_command_does_not_inherit_the_variables_that_casebook_sets_for_libraries(run_script, monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    monkeypatch.setenv("PYDANTIC_DISABLE_PLUGINS", "user-value")
    result = run_script('echo "${OPENBLAS_NUM_THREADS-unset} $PYDANTIC_DISABLE_PLUGINS"')
    assert result.stdout == b"unset user-value\n"
