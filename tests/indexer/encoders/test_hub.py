"""Model downloads from a hub that fails."""

import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from indexer.encoders.loading import DEFAULT_MODEL
from tests.support.processes import CASEBOOK_COMMAND


class FailingHub(BaseHTTPRequestHandler):
    """Responds with 403 or with a truncated file, according to `server.failure`."""

    def do_HEAD(self):
        self.server.paths.append(self.path)
        self.send_response(403 if self.server.failure == "forbidden" else 200)
        self.send_header("X-Repo-Commit", DEFAULT_MODEL.revision)
        self.send_header("ETag", '"abc"')
        self.send_header("Content-Length", "1000")
        self.end_headers()

    def do_GET(self):
        self.server.paths.append(self.path)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"{")

    def log_message(self, *arguments):
        pass


@pytest.mark.parametrize("failure", ["forbidden", "truncated"])
@pytest.mark.slow
def test_failed_download_is_explained_and_requests_only_the_pinned_revision(failure, tmp_path):
    with HTTPServer(("127.0.0.1", 0), FailingHub) as hub:
        hub.failure = failure
        hub.paths = []
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        environment = os.environ | {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HUB_CACHE": str(tmp_path / "cache"),
            "HF_HUB_ETAG_TIMEOUT": "1500000000",
        }
        environment.pop("HF_HUB_DISABLE_TELEMETRY", None)
        command = [*CASEBOOK_COMMAND, "--data", tmp_path / "data", "ask", "neuron-ls: command not found"]
        result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
        hub.shutdown()
    assert result.returncode == 1
    assert "could not be downloaded" in result.stderr and "Traceback" not in result.stderr
    assert hub.paths and all(DEFAULT_MODEL.revision in path for path in hub.paths)
