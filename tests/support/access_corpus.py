"""The sources for access control tests: one public, one for a team, one secret and one for pushed entries.

The secret source refers to the public one in all three ways: a duplicate, a shared URL and a release note.
"""

import json

from indexer.models.source_events import Source
from tests.support.conversation_corpus import build_case, build_thread, write_cases, write_threads

# This name occurs in the URLs, titles, fixes and release of the secret source, and in no other source.
SECRET_SOURCE = "zanzibar"
SECRET_VERSION = "9.8.7"
QUOTA_ERROR = "QuotaSyncError: tenant ledger refused the nightly quota reconciliation"
TRAY_ERROR = "TrayJamError: feeder roller stalled while lifting the duplex tray"
GLYPH_ERROR = "GlyphCacheError: glyph table is corrupt after the font rebuild"
VAULT_ERROR = "VaultSealError: the payroll vault stayed sealed after rotation"
LEASE_ERROR = "LedgerLeaseError: export lease is held by a retired coordinator"
ALL_ERRORS = (QUOTA_ERROR, TRAY_ERROR, GLYPH_ERROR, VAULT_ERROR, LEASE_ERROR)
ALL_SOURCES = ["tracker", "team", SECRET_SOURCE, "helpdesk"]
PUBLIC_SOURCES = ["tracker"]
TRACKER_URL = "https://tracker.example/acme/printer"

_CONFIRMATION = ("reporter-a", "That fixed it, thanks!")
_PUBLIC_THREADS = [
    build_thread(1, QUOTA_ERROR),
    build_thread(
        2,
        TRAY_ERROR,
        ("maintainer-a", f"Fixed in {TRACKER_URL}/pull/77."),
        state="CLOSED",
        stateReason="COMPLETED",
    ),
    build_thread(3, GLYPH_ERROR, ("maintainer-a", "Try running `glyphs rebuild`."), _CONFIRMATION),
]
_TEAM_CASES = {"lease": build_case("A stale lease", LEASE_ERROR, "## Resolution\nRelease the lease.")}
_SECRET_DUPLICATE = build_thread(
    9,
    QUOTA_ERROR,
    ("maintainer-a", f"Try running `quotactl forgive --tenant {SECRET_SOURCE}`."),
    _CONFIRMATION,
    ("maintainer-a", f"Duplicate of {TRACKER_URL}/issues/1"),
    site=SECRET_SOURCE,
    state="CLOSED",
    stateReason="DUPLICATE",
)
_SECRET_FILES = {
    "vault": build_case(
        f"The {SECRET_SOURCE} vault",
        VAULT_ERROR,
        f"## Resolution\nCall {SECRET_SOURCE}.",
        url=f"https://{SECRET_SOURCE}.example/acme/printer/vault",
    ),
    # This case was drafted from a public thread, so it has that thread's URL.
    "glyph": build_case(
        f"Glyphs at {SECRET_SOURCE}",
        GLYPH_ERROR,
        f"## Resolution\nAsk {SECRET_SOURCE}.",
        url=f"{TRACKER_URL}/issues/3",
    ),
    "CHANGELOG": (
        f"# Changelog\n\n## {SECRET_SOURCE} {SECRET_VERSION}\n\n- Lift the roller ({TRACKER_URL}/pull/77)\n"
    ),
}


def write_sources(directory):
    """Write the corpus under `directory` and return its sources."""
    write_threads(directory / "tracker", _PUBLIC_THREADS)
    write_cases(directory / "team", _TEAM_CASES)
    write_cases(directory / SECRET_SOURCE, _SECRET_FILES)
    (directory / SECRET_SOURCE / "issues.json").write_text(json.dumps([_SECRET_DUPLICATE]))
    return [
        Source("tracker", str(directory / "tracker"), public=True),
        Source("team", str(directory / "team")),
        Source(SECRET_SOURCE, str(directory / SECRET_SOURCE)),
        Source("helpdesk", "pushed:helpdesk"),
    ]
