"""What `casebook serve` writes to its data directory, log, metrics and responses."""

import json

import pytest

from tests.support.access_corpus import GLYPH_ERROR, SECRET_SOURCE
from tests.support.http_server import get_bearer_token, post_question

pytestmark = pytest.mark.slow

LINE_TEMPLATES_BY_CREDENTIAL = {
    "AKIAFAKE0000EXAMPLE0": "aws_access_key_id = {}",
    "ghp_FAKE0000example1111FAKE": "cloning with {}",
    "eyJFAKEhead0.eyJFAKE0.FAKEsig": "got {}",
    "MIIEFAKEexample0000000000": "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----",
    "urlpass77word": "postgresql://shop:{}@db.example/shop",
    "hunter2Xk29fj3LQ": "password={}",
    "cbk_" + "0a1b" * 12: "casebook refused {}",
}
TEXT_WITH_CREDENTIALS = "\n".join(
    template.format(credential) for credential, template in LINE_TEMPLATES_BY_CREDENTIAL.items()
)


def read_all_files(directory):
    return b"".join(path.read_bytes() for path in directory.rglob("*") if path.is_file()).decode("latin-1")


def test_credentials_are_never_written_and_logs_omit_pastes_and_ids(
    server_process_and_client, run_cli, data_directory, tmp_path
):
    process, client = server_process_and_client
    document_path = tmp_path / "deployment.md"
    document_path.write_text(f"# Deploying walruses\n\n```\n{TEXT_WITH_CREDENTIALS}\n```\n")
    run_cli("add", document_path)
    paste = f"{TEXT_WITH_CREDENTIALS}\n{GLYPH_ERROR} for narwhal"
    answer = post_question(client, paste).json()
    document_response = post_question(client, "deploying walruses")
    responses = [
        document_response,
        post_question(client, f"no luck\n{TEXT_WITH_CREDENTIALS}", conversation=answer["conversation"]),
        post_question(client, paste, limit=paste),
        client.post("/ask", data={"text": paste}, follow_redirects=True),
        client.get(f"/a/{answer['id']}", params={"q": paste}),
        client.get(f"/narwhal/{answer['id']}"),
        client.request("NARWHAL", "/"),
    ]
    client.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": [paste]}})
    forged_headers = {"Authorization": "", "X-Signed-In": "maintainer-a", "X-Forwarded-For": "192.0.2.1"}
    assert client.get("/metrics", headers=forged_headers).status_code == 401
    metrics = client.get("/metrics").text
    stored_text = read_all_files(data_directory)
    process.terminate()
    log = process.stderr.read()

    # The paste and the document were stored, so the checks below are not vacuous.
    assert "narwhal" in stored_text
    assert "Deploying walruses" in document_response.text

    all_output = " ".join([stored_text, log, metrics, *(response.text for response in responses)]).lower()
    credentials = [*LINE_TEMPLATES_BY_CREDENTIAL, get_bearer_token(client)]
    assert [credential for credential in credentials if credential.lower() in all_output] == []
    private_values = ("narwhal", "glyph", SECRET_SOURCE, answer["id"], answer["conversation"])
    assert [value for value in private_values if value in (log + metrics).lower()] == []

    log_entries = map(json.loads, log.splitlines())
    share_link_entry = next(entry for entry in log_entries if entry.get("route") == "/a/{answer_id}")
    assert share_link_entry["status"] == 200
    assert share_link_entry["caller"].startswith("token:ops:")
