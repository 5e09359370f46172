"""`casebook add`, `casebook sources` and `casebook remove`."""

import json

import pytest

from tests.support.fakes.github import FakeGitHub
from tests.support.fakes.jira import FakeJira
from tests.support.sample_sources import PRIVATE_ERROR, PRIVATE_URL


def test_sources_are_listed_with_entry_count_and_visibility(sample_data_directory, run_cli):
    sources_by_name = {source["name"]: source for source in json.loads(run_cli("sources", "--json").stdout)}
    assert sources_by_name["internal"]["entries"] == 1
    assert sources_by_name["internal"]["public"] is False
    output = run_cli("sources").stdout
    assert "neuron (public)" in output
    assert "1 case; synced" in output


def test_remove_deletes_the_entries_but_not_the_files(
    sample_data_directory, private_source_directory, run_cli
):
    assert run_cli("remove", "internal").stdout == "internal: 1 removed\n"
    assert PRIVATE_URL not in run_cli("ask", PRIVATE_ERROR).stdout
    assert (private_source_directory / "lease.md").exists()
    assert "No source is named" in run_cli("remove", "internal").stderr


def test_add_creates_a_pushed_source_and_requires_its_name(run_cli):
    assert run_cli("add", "pushed:wiki").exit_code == 0
    assert "pushed:wiki" in run_cli("sources").stdout
    assert "pushed:NAME" in run_cli("add", "pushed:").stderr


@pytest.mark.slow
def test_tracker_tokens_are_read_from_the_settings_file(run_cli, data_directory):
    data_directory.mkdir()
    with FakeGitHub() as github, FakeJira(cloud=False) as jira:
        github.token = "token-a"
        jira.authorization = "Bearer token-b"
        github.create_issue("Envelopes jam")
        jira.create_issue("Labels smear")
        (data_directory / "casebook.env").write_text(
            f"CASEBOOK_GITHUB_API_URL={github.url}\n"
            "CASEBOOK_GITHUB_TOKEN=token-a\nCASEBOOK_JIRA_TOKEN=token-b\n"
        )
        assert "Envelopes jam" in run_cli("draft", f"{github.html_url}/issues/1").stdout
        assert run_cli("add", "github:tarnwick/tarnwick", f"jira:{jira.url}").exit_code == 0
    matches = json.loads(run_cli("ask", "--json", "envelopes jam and labels smear").stdout)["matches"]
    assert {match["title"] for match in matches} == {"Envelopes jam", "Labels smear"}


@pytest.mark.slow
def test_starter_cases_are_public_unless_added_as_private(run_cli, starter_pipeline):
    source_store = starter_pipeline.knowledge_base.store.sources
    run_cli("add", "builtin:neuron", "pushed:helpdesk", "--private")
    run_cli("add", "builtin:neuron")
    assert not source_store.get_public_scope().sources

    source_store.delete_source(source_store.get_source("neuron").id)
    run_cli("add", "builtin:neuron", "pushed:wiki")
    assert source_store.get_public_scope().sources == {"neuron"}
