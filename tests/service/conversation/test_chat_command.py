"""The `casebook chat` command."""

import os
import pty
import select
import subprocess

import pytest

from tests.support.conversation_corpus import (
    ADMIN,
    LEASE,
)
from tests.support.processes import CASEBOOK_COMMAND


def test_chat_reads_messages_from_a_pipe(application, run_cli):
    log = f"```\nStarting the export\n\n{LEASE}\n```\n\nwhy?\n\nthat didn't work\n\n/report\n"
    output = run_cli("chat", input=log).stdout
    assert "3 │ LedgerLeaseError" in output
    assert (
        output.index("According to") < output.index("Then try this") < output.index("Tried without success")
    )


@pytest.mark.slow
def test_bracketed_paste_in_a_terminal_is_one_message(application, data_directory):
    master_fd, slave_fd = pty.openpty()
    command = [*CASEBOOK_COMMAND, "--data", data_directory, "chat"]

    def read_until(text):
        output = b""
        while text not in output:
            assert select.select([master_fd], [], [], 120)[0], output
            output += os.read(master_fd, 65536)

    with subprocess.Popen(
        command, stdin=slave_fd, stdout=slave_fd, stderr=slave_fd, env=os.environ | {"TERM": "xterm"}
    ) as process:
        try:
            read_until(b"\x1b[?2004h")
            os.write(master_fd, f"\x1b[200~Starting the export\r\r{LEASE}\x1b[201~\r".encode())
            read_until(b"ledgerctl release")
        finally:
            process.kill()
            os.close(master_fd)
            os.close(slave_fd)
    assert [turn.text for turn in application.list_recent_turns(ADMIN, all_principals=True)] == [
        f"Starting the export\n{LEASE}"
    ]
