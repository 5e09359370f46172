"""`GET /api/v1/sources`."""


def test_source_location_and_errors_are_visible_only_to_administrators(shared_server):
    admin_sources = shared_server.admin_client.get("/api/v1/sources").json()
    (internal_source,) = [source for source in admin_sources if source["name"] == "internal"]
    assert internal_source["location"].endswith("internal")
    assert internal_source["errors"] == []

    (guest_source,) = shared_server.guest_client.get("/api/v1/sources").json()
    assert guest_source["location"] is None
    assert guest_source["errors"] is None
