"""Synthetic entries and an index factory for the unit tests of ranking and match classification."""

import pytest

from indexer.models.scope import UNRESTRICTED_SCOPE
from indexer.models.source_events import Source
from indexer.search.hashing import hash_url
from kb.entries import Citation, Comment, Entry, Problem, Resolution, Step
from kb.paste import parse_paste
from service.ranking.candidates import search_candidates

FEEDER_ERROR = "FeederError: envelope feeder reported a skewed sheet during duplex alignment"
TONER_ERROR = "TonerError: magenta cartridge rejected the calibration checksum"


def build_url(number):
    return f"https://git.example/team/printer/issues/{number}"


def build_case(number, *symptoms, title="Printing stops"):
    """Return a case with `symptoms`. It has the same URL as the thread with `number`."""
    url = build_url(number)
    resolution = Resolution("confirmed", (Step("Recalibrate the device.", Citation(url)),))
    problem = Problem(symptoms, resolution=resolution)
    return Entry(f"case-{number}", "case", title, url, "\n".join(symptoms), problems=(problem,))


def build_thread(number, error, *replies, title="Printing stops", **fields):
    """Return a thread whose report quotes `error`. Each of `replies` has a different author."""
    comments = tuple(Comment(text, f"user-{index}") for index, text in enumerate(replies))
    text = f"```\n{error}\n```"
    return Entry(
        f"thread-{number}", "thread", title, build_url(number), text, "reporter", comments=comments, **fields
    )


@pytest.fixture
def build_index(knowledge_base):
    """A function that indexes entries as one source, and returns the unrestricted index."""

    def index_entries(*entries, source="entries"):
        knowledge_base.store.sources.register_source(Source(source, source))
        assert not knowledge_base.apply_events(source, lambda _: iter(entries)).error
        return knowledge_base.get_snapshot().restrict_to(UNRESTRICTED_SCOPE)

    return index_entries


def find_candidates(text, index):
    return search_candidates(parse_paste(text), index)


def list_candidate_indexes(candidates, number):
    """Return the indexes of the `candidates` whose URL has `number`."""
    url_hashes = candidates.index.metadata.records["address"][candidates.doc_indexes].tolist()
    return [index for index, url_hash in enumerate(url_hashes) if url_hash == hash_url(build_url(number))]


def get_candidate_index(candidates, number):
    """Return the index of the only one of `candidates` whose URL has `number`."""
    [candidate_index] = list_candidate_indexes(candidates, number)
    return candidate_index
