"""Pastes and cases for the interface tests, which use the public starter cases and one private case."""

PUBLIC_ERROR = "NEFF version: 2.0, features: 0x100 are not supported."
PUBLIC_URL = "https://github.com/aws-neuron/aws-neuron-sdk/issues/823"
PRIVATE_ERROR = "LedgerLeaseError: export lease for shard 41 is held by a retired coordinator"
PRIVATE_URL = "https://wiki.example/ledger-lease"
UNKNOWN_ERROR = "ZebraError: the quokka ate my homework"
BUILD_LOG = f"step 1: fetching shards\nstep 2: exporting\n{PRIVATE_ERROR}\nmake: *** [export] Error 1\n"
BINARY_CONTENT = b"\x7fELF" + (bytes(range(256)) + bytes(200)) * 20
PRIVATE_CASE = """\
---
title: Ledger export stops on a stale lease
url: https://wiki.example/ledger-lease
status: confirmed
---
## Symptom
```
LedgerLeaseError: export lease for shard <*> is held by a retired coordinator
```
## Resolution
1. Release the lease with `ledgerctl release`, as @maintainer-a did. [Source](https://wiki.example/leases#release)
2. Run `sudo rm -rf /var/lib/ledger` to clear what it left.
## Did not work
Retrying the export.
"""
# No source contains this case until a test adds it.
TONER_ERROR = "TonerProfileError: calibration profile matte-9 is missing from the cartridge store"
TONER_CASE = """\
# Toner profile is missing
## Symptom
```
TonerProfileError: calibration profile <*> is missing from the cartridge store
```
## Resolution
Run `toner import --all`.
"""
