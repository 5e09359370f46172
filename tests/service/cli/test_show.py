"""`casebook show`."""

import json

from tests.support.sample_sources import PRIVATE_URL


def test_entry_is_found_by_url_or_id(sample_data_directory, run_cli):
    entry = json.loads(run_cli("show", "--json", PRIVATE_URL).stdout)
    output = run_cli("show", entry["id"]).stdout
    for expected_text in (entry["title"], "ledgerctl release", "Caution", "Did not work"):
        assert expected_text in output
    assert run_cli("show", "https://wiki.example/nothing").exit_code == 1
