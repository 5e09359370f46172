"""Sentence splitting, and validation of sentences against the sources that they cite."""

import pytest

from service.summaries.grounding import split_sentences, validate_sentence

SOURCES = [
    "Release the lease with `ledgerctl release --all` on 2.1.",
    "Run `rm -r /var/lib/ledger`, then pip install ledger.",
]


@pytest.mark.parametrize(
    "sentence",
    [
        "Release the lease.",
        "Release the lease [3].",
        "Release the lease [0].",
        "Release the lease with `ledgerctl release --force` [1].",
        "Release the lease with ledgerctl release --force [1].",
        "Release the lease with `ledgerctl release --all` [2].",
        "Release the lease on 2.2 [1].",
        "Run `rm -r /` [2].",
        "Run `rm -r /var/lib` [2].",
        "Then pip install ledgers [2].",
        "Release the lease at https://lease.example [1].",
        "Run `rm -r .` [2].",
        "Run `rm -r /var/lib/ledger*` [2].",
        "Do not release the lease [1].",
        "Buy a bigger computer [1].",
    ],
)
def test_sentence_unsupported_by_its_sources_is_rejected(sentence):
    assert validate_sentence(sentence, SOURCES) is None


def test_sentence_is_yielded_as_soon_as_the_next_one_starts():
    chunks = iter(["Run `a. b`.", " [1] Th", "en wait [2].", "\n"])
    assert (next(split_sentences(chunks)), next(chunks)) == ("Run `a. b`. [1]", "en wait [2].")
