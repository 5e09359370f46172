"""`GET /api/v1/entries`."""

from tests.support.sample_sources import PRIVATE_URL


def test_entry_is_found_by_url_or_id_only_within_the_scope(shared_server):
    entry = shared_server.admin_client.get("/api/v1/entries", params={"url": PRIVATE_URL}).json()
    assert entry["resolution"]["status"] == "confirmed"
    assert shared_server.admin_client.get(f"/api/v1/entries/{entry['id']}").json() == entry
    for path in (f"/api/v1/entries/{entry['id']}", f"/api/v1/entries?url={PRIVATE_URL}"):
        assert shared_server.guest_client.get(path).status_code == 404


def test_pagination_lists_each_visible_entry_once(shared_server):
    client = shared_server.guest_client
    entries = []
    cursor = 0
    while cursor is not None:
        page = client.get(f"/api/v1/entries?limit=20&after={cursor}").json()
        entries += page["entries"]
        cursor = page["next"]
    (source,) = client.get("/api/v1/sources").json()
    assert len({entry["id"] for entry in entries}) == len(entries) == source["entries"] > 40
    assert {entry["source"] for entry in entries} == {"neuron"}
