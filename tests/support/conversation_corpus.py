"""A small corpus: a case with two remedies, tied matches, and a private duplicate of a public thread."""

import json

from indexer.models.scope import UNRESTRICTED_SCOPE, Scope
from service.models.principal import Principal

ADMIN = Principal("maintainer-a", UNRESTRICTED_SCOPE, is_admin=True)
USER = Principal("reporter-a", UNRESTRICTED_SCOPE)
OTHER_USER = Principal("reporter-b", UNRESTRICTED_SCOPE)
GUEST = Principal("guest-a", Scope(frozenset({"neuron", "tracker"})))

LEASE = "LedgerLeaseError: export lease for shard 7 is held by a retired coordinator"
SPOOL = "SpoolFault: the spool directory watermark was breached during compaction"
PARCEL = "ParcelError: manifest checksum disagrees with the courier receipt"
TRAY = "TrayJamError: feeder roller stalled while lifting the duplex tray"
QUOTA = "QuotaSyncError: tenant ledger refused the nightly quota reconciliation"
UNKNOWN = "ZorbleError: the flux gasket 12 has sublimated"
LEASE_URL = "https://wiki.example/lease"
PASSWORD = "hunter2-Xk29fj3LQ"
SENSITIVE_LOG = f"starting job narwhal on trn1.2xlarge with torch 2.1.7\npassword={PASSWORD}\n{LEASE}"


def build_case(title, symptom, body, **fields):
    """Return the Markdown of a confirmed case, with `fields` added to its front matter."""
    front_matter = "".join(f"{name}: {value}\n" for name, value in {"title": title, **fields}.items())
    return f"---\n{front_matter}status: confirmed\n---\n## Symptom\n```\n{symptom}\n```\n{body}\n"


CASES = {
    "lease": build_case(
        "Ledger export stops on a stale lease",
        LEASE.replace("7", "<*>"),
        "## Cause\nA retired coordinator kept its lease.\n"
        "## Resolution\n1. Release the lease with `ledgerctl release --all`.\n"
        "2. Run `sudo rm -rf /var/lib/ledger`.\n"
        "## Alternative\nRestart the coordinator pool.",
        url=LEASE_URL,
        date="2020-01-06",
    ),
    "spool-inf": build_case(
        "Small volume", SPOOL, "## Resolution\nGrow the volume.", seen_on="{instance: inf2.xlarge}"
    ),
    "spool-trn": build_case(
        "Stuck janitor", SPOOL, "## Resolution\nKick janitor jobs.", seen_on="{instance: trn1.2xlarge}"
    ),
    "parcel-proxy": build_case("A proxy rewrites uploads", PARCEL, "## Resolution\nBypass your proxy."),
    "parcel-clock": build_case(
        "The clock has drifted", PARCEL, "## Resolution\nEnable time synchronisation."
    ),
}


def build_thread(number, error, *comments, site="tracker", **fields):
    """Return a GitHub issue that reports `error`. Each of `comments` is an (author, text) pair."""
    url = f"https://{site}.example/acme/printer/issues/{number}"
    return {
        "number": number,
        "title": error.partition(": ")[2],
        "url": url,
        "body": f"It stops with:\n\n```\n{error}\n```",
        "state": "OPEN",
        "author": {"login": "reporter-a"},
        "createdAt": "2026-01-05T10:00:00Z",
        "comments": [
            {
                "author": {"login": author},
                "authorAssociation": "MEMBER" if author.startswith("maintainer") else "NONE",
                "body": text,
                "createdAt": f"2026-01-0{5 + index}T11:00:00Z",
                "url": f"{url}#issuecomment-{index}",
            }
            for index, (author, text) in enumerate(comments, 1)
        ],
    } | fields


THREADS = [
    build_thread(
        1,
        TRAY,
        ("maintainer-a", "Try running `trayctl reset --hard`."),
        ("reporter-b", "The rubber on mine was worn smooth."),
    ),
    build_thread(2, QUOTA),
]
TRAY_URL, QUOTA_URL = (public_thread["url"] for public_thread in THREADS)
PRIVATE_THREADS = [
    build_thread(
        9,
        QUOTA,
        ("maintainer-a", "Try running `quotactl forgive --tenant bluebird`."),
        ("reporter-a", "That fixed it, thanks!"),
        ("maintainer-a", f"Duplicate of {QUOTA_URL}"),
        site="tickets",
        state="CLOSED",
        stateReason="DUPLICATE",
        title=f"Bluebird: {QUOTA}",
    )
]


def write_cases(directory, cases):
    """Write `cases`, which maps file stems to Markdown, to `directory`."""
    directory.mkdir(exist_ok=True)
    for name, text in cases.items():
        (directory / f"{name}.md").write_text(text)


def write_threads(directory, threads):
    """Write `threads` to issues.json in `directory`."""
    directory.mkdir(exist_ok=True)
    (directory / "issues.json").write_text(json.dumps(threads))


def get_step_texts(answer):
    """Return the text of each step of the first match of `answer`."""
    return [step.text for step in answer.matches[0].resolution.steps]


def get_match_urls(answer):
    """Return the URL of each match of `answer`."""
    return [match.url for match in answer.matches]


def send_messages(application, *messages, principal=USER):
    """Send `messages` as one conversation of `principal`, and return the answer to the last one."""
    conversation = None
    for message in messages:
        answer = application.answer_message(message, principal, conversation=conversation)
        conversation = answer.conversation
    return answer


def read_database_bytes(data_directory):
    """Return the contents of all SQLite files in `data_directory`, including write-ahead logs."""
    return b"".join(path.read_bytes() for path in data_directory.rglob("casebook.db*"))
