"""Runs a command, passes its output and signals through, and captures the tail of its output."""

import os
import select
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NoReturn

from service.runtime import IS_WINDOWS, get_user_environment

MAX_CAPTURED_BYTES = 8 << 20
_CHUNK_BYTES = 1 << 16
# How long output is still read after the command exits, from a child process that outlives it.
_GRACE_SECONDS = 0.5
# The maximum capacity of a pipe, which bounds what an exited command can have left unread.
_PIPE_CAPACITY_BYTES = 1 << 20
# The longest wait for output between two checks of whether the command has exited.
_READ_TIMEOUT_SECONDS = 0.1
# The first interval of the polling backoff. A Windows pipe holds 4 KiB, so this limits the throughput.
_MIN_POLL_SECONDS = 0.0001
# The exit code of a Windows process that Ctrl-C or Ctrl-Break terminated.
_STATUS_CONTROL_C_EXIT = 0xC000013A
# The equivalent of `cat`, which Windows lacks.
_COPY_STDIN_SCRIPT = (
    "import shutil; shutil.copyfileobj(open(0, 'rb', buffering=0), open(1, 'wb', buffering=0))"
)


def _get_signals(*names: str) -> frozenset[int]:
    """Return the signals among `names` that this platform defines."""
    return frozenset(getattr(signal, name) for name in names if hasattr(signal, name))


_KEYBOARD_SIGNALS = _get_signals("SIGINT", "SIGQUIT", "SIGBREAK")
_TERMINATION_SIGNALS = _KEYBOARD_SIGNALS | _get_signals("SIGTERM", "SIGHUP")
_FORWARDED_SIGNALS = _TERMINATION_SIGNALS | _get_signals("SIGUSR1", "SIGUSR2")


@dataclass(frozen=True, slots=True)
class CommandResult:
    """The exit status of a command and the tail of its output."""

    # Negative if a signal terminated the command, which never happens on Windows.
    status: int
    output: bytes = b""
    # The command received a termination signal or a broken pipe, so `status` indicates no error.
    was_interrupted: bool = False

    def propagate_exit(self) -> NoReturn:
        """Exit this process with the command's exit code, or by the signal that terminated it."""
        if self.status < 0:
            # Imported here because Windows lacks this module.
            import resource

            # A core dump of this process could overwrite the command's.
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            if -self.status != signal.SIGKILL:
                signal.signal(-self.status, signal.SIG_DFL)
            signal.raise_signal(-self.status)
        # PID 1 of a container survives the signals that it raises.
        raise SystemExit(self.status if self.status >= 0 else 128 - self.status)


def relay_command(command: Sequence[str]) -> CommandResult:
    """Run `command` to completion and return its status and the last MAX_CAPTURED_BYTES of its output."""
    # If both streams have the same destination, only a single pipe preserves their order.
    stderr = subprocess.STDOUT if _is_stderr_same_as_stdout() else subprocess.PIPE
    processes: list[subprocess.Popen[bytes]] = []
    with _forward_signals(processes) as received_signals:
        try:
            process = subprocess.Popen(
                [_resolve_executable(command[0]), *command[1:]],
                stdout=subprocess.PIPE,
                stderr=stderr,
                # The command inherits other descriptors, such as those of make's job server.
                close_fds=False,
                env=get_user_environment(),
            )
        except OSError as error:
            is_missing = isinstance(error, FileNotFoundError)
            message = os.fsencode(f"{command[0]}: {'command not found' if is_missing else error.strerror}\n")
            _write_all(2, message)
            return CommandResult(127 if is_missing else 126, message)
        processes.append(process)
        for pending_signal in tuple(received_signals):
            _send_signal(process, pending_signal)
        with process:
            output, had_broken_pipe = _copy_output(process)
    status = process.returncode
    # A shell reports a child that signal N terminated as status 128 + N.
    signals = {*received_signals, -status, status - 128}
    if IS_WINDOWS:
        was_interrupted = had_broken_pipe or status == _STATUS_CONTROL_C_EXIT
    else:
        was_interrupted = signal.SIGPIPE in signals
    return CommandResult(status, output, was_interrupted or not signals.isdisjoint(_TERMINATION_SIGNALS))


def _is_stderr_same_as_stdout() -> bool:
    # Windows reports inode 0 for every pipe and device, so `sameopenfile` is true for any two of them.
    if IS_WINDOWS and os.fstat(1).st_ino == 0:
        return False
    return os.path.sameopenfile(1, 2)


def _resolve_executable(name: str) -> str:
    """Apply PATHEXT on Windows, where CreateProcess appends only `.exe` and so misses `npm.cmd`."""
    return (shutil.which(name) or name) if IS_WINDOWS else name


@contextmanager
def _forward_signals(processes: list[subprocess.Popen[bytes]]) -> Iterator[list[int]]:
    """Forward _FORWARDED_SIGNALS to `processes`, and yield the list that records each signal received."""
    received_signals: list[int] = []

    def handle_signal(signal_number: int, _: object) -> None:
        received_signals.append(signal_number)
        # The terminal also sends these to the command, and many commands abort at once on a second one.
        if not (signal_number in _KEYBOARD_SIGNALS and _is_in_foreground()):
            for process in processes:
                _send_signal(process, signal_number)

    previous_handlers = {
        signal_number: signal.signal(signal_number, handle_signal)
        for signal_number in _FORWARDED_SIGNALS
        # An ignored signal, as under nohup, must stay ignored for the command.
        if signal.getsignal(signal_number) != signal.SIG_IGN
    }
    try:
        yield received_signals
    finally:
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)


def _send_signal(process: subprocess.Popen[bytes], signal_number: int) -> None:
    # Windows cannot send SIGINT or SIGBREAK to a single process.
    process.send_signal(signal.SIGTERM if IS_WINDOWS else signal_number)


def _is_in_foreground() -> bool:
    """Return whether the terminal's keyboard signals reach this process and the command."""
    if IS_WINDOWS:
        # A console sends them to every process that is attached to it.
        return True
    with suppress(OSError), Path("/dev/tty").open("rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


def _copy_output(process: subprocess.Popen[bytes]) -> tuple[bytes, bool]:
    """Copy the output of `process` to descriptors 1 and 2. Return its tail and whether a write failed."""
    targets = {pipe: target for target, pipe in enumerate((process.stdout, process.stderr), 1) if pipe}
    # Only complete lines are captured, so that one stream cannot split a line of the other.
    captured = bytearray()
    partial_lines = dict.fromkeys(targets, b"")
    deadline = None
    remaining_bytes = _PIPE_CAPACITY_BYTES * len(targets)
    had_broken_pipe = False
    read_chunks = _poll_pipes if IS_WINDOWS else _select_pipes
    while targets:
        if deadline is None and process.poll() is not None:
            deadline = time.monotonic() + _GRACE_SECONDS
        is_past_deadline = deadline is not None and time.monotonic() > deadline
        if is_past_deadline and remaining_bytes <= 0:
            break
        chunks = read_chunks(list(targets), 0 if is_past_deadline else _READ_TIMEOUT_SECONDS)
        if is_past_deadline and not chunks:
            break
        for pipe, chunk in chunks.items():
            remaining_bytes -= len(chunk) if deadline else 0
            is_written = _write_all(targets[pipe], chunk)
            had_broken_pipe |= not is_written
            if not (chunk and is_written):
                # After a failed write, this gives the command the broken pipe that it would have had.
                pipe.close()
                del targets[pipe]
            text = partial_lines[pipe] + chunk
            end = len(text) if len(text) > 2 * _CHUNK_BYTES else text.rfind(b"\n") + 1
            captured += text[:end]
            partial_lines[pipe] = text[end:]
            del captured[:-MAX_CAPTURED_BYTES]
    for pipe, target in targets.items():
        # A daemon still holds the pipe. It must neither be waited for nor lose its output.
        with suppress(OSError):
            _spawn_copier(pipe, target)
    if len(captured) == MAX_CAPTURED_BYTES:
        # A partial multibyte character at the start would mislead encoding detection.
        del captured[: captured.find(b"\n") + 1]
    return bytes(captured) + b"\n".join(filter(None, partial_lines.values())), had_broken_pipe


def _select_pipes(pipes: list[IO[bytes]], timeout: float) -> dict[IO[bytes], bytes]:
    """Return a chunk from each pipe that is readable within `timeout` seconds. An empty chunk is EOF."""
    readable_pipes, _, _ = select.select(pipes, [], [], timeout)
    return {pipe: os.read(pipe.fileno(), _CHUNK_BYTES) for pipe in readable_pipes}


def _poll_pipes(pipes: list[IO[bytes]], timeout: float) -> dict[IO[bytes], bytes]:
    """Return what `_select_pipes` would, on Windows, where `select` accepts only sockets."""
    deadline = time.monotonic() + timeout
    interval = _MIN_POLL_SECONDS
    chunks: dict[IO[bytes], bytes] = {}
    for pipe in pipes:
        os.set_blocking(pipe.fileno(), False)
    while True:
        for pipe in pipes:
            with suppress(BlockingIOError):
                chunks[pipe] = os.read(pipe.fileno(), _CHUNK_BYTES)
        if chunks or time.monotonic() >= deadline:
            return chunks
        time.sleep(interval)
        interval *= 2


def _spawn_copier(pipe: IO[bytes], target: int) -> None:
    """Start a process that copies `pipe` to the descriptor `target` until EOF, and do not wait for it."""
    if IS_WINDOWS:
        os.set_blocking(pipe.fileno(), True)
        copier = [sys.executable, "-I", "-c", _COPY_STDIN_SCRIPT]
        subprocess.Popen(copier, stdin=pipe, stdout=target, stderr=subprocess.DEVNULL)
    else:
        file_actions = [(os.POSIX_SPAWN_DUP2, pipe.fileno(), 0), (os.POSIX_SPAWN_DUP2, target, 1)]
        os.posix_spawnp("cat", ["cat"], os.environ, file_actions=file_actions)


def _write_all(target: int, data: bytes) -> bool:
    """Write all of `data` to the descriptor `target`. Return False if `target` is no longer writable."""
    while data:
        try:
            data = data[os.write(target, data) :]
        except BlockingIOError:
            if IS_WINDOWS:
                time.sleep(_MIN_POLL_SECONDS)
            else:
                select.select([], [target], [])
        except OSError:
            return False
    return True
