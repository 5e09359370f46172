"""Builds the pairs of texts that an encoder should place close together, and scores encoders on them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from eval.comparison import Change, compare_values
from eval.replay.point_in_time import reconstruct_thread
from eval.replay.runner import iter_entry_events, load_all_entries
from indexer.encoders.protocol import Encoder
from indexer.encoders.text import MAX_POST_CHARS, remove_non_prose
from indexer.ingestion.passages import extract_thread_body, select_passages
from indexer.ingestion.preparation import prepare_entry
from indexer.knowledge_base import KnowledgeBase
from kb.entries import Entry
from kb.text.links import canonicalize_url
from kb.text.tokenization import WILDCARD, mask_variable_values
from kb.threads import strip_boilerplate

# The latest entries are used, which bounds the time of training.
MAX_ENTRY_COUNT = 20_000
# A shorter reply is thanks or triage, and says nothing about the problem.
MIN_REPLY_CHARS = 80
MAX_TEXT_CHARS = 1200
# One problem in this many is held out of training.
HELD_OUT_INTERVAL = 10
MAX_HELD_OUT_PAIRS = 4000


class TrainingPair(NamedTuple):
    """A query, a passage that answers it, and the URL of the problem that both are about."""

    query: str
    passage: str
    problem: str


def build_training_pairs(knowledge_base: KnowledgeBase, before: float) -> list[TrainingPair]:
    """Return the pairs in what `knowledge_base` held `before` that time, so that no held-out query leaks."""
    boilerplates = {
        record.source.name: record.boilerplate for record in knowledge_base.store.sources.list_sources()
    }
    events = sorted(iter_entry_events(load_all_entries(knowledge_base)), key=lambda event: event[0])
    earlier_entries = {stored.id: stored for time, stored in events if time < before}
    edited_ids = {stored.id for time, stored in events if time >= before}
    pairs: list[TrainingPair] = []
    threads: dict[str, tuple[Entry, str]] = {}
    for stored in list(earlier_entries.values())[-MAX_ENTRY_COUNT:]:
        entry, boilerplate = stored.entry, boilerplates[stored.source]
        if entry.kind == "thread":
            if stored.id in edited_ids:
                entry = prepare_entry(reconstruct_thread(entry, before), "", "", boilerplate).entry
            body = extract_thread_body(entry, boilerplate)[:MAX_TEXT_CHARS]
            threads[canonicalize_url(entry.url)] = entry, f"{entry.title}. {body}"
        else:
            # Without its title, which would give the pair away.
            body = select_passages(entry, boilerplate)[-1].partition(f"{entry.title}. ")[2][:MAX_TEXT_CHARS]
        problem = canonicalize_url(entry.duplicate_of or entry.url)
        pairs += (TrainingPair(*texts, problem) for texts in _pair_own_texts(entry, body, boilerplate))
    for thread, text in threads.values():
        problem = canonicalize_url(thread.duplicate_of or "")
        if problem in threads:
            pairs += (
                TrainingPair(query, threads[problem][1], problem) for query in (text, *_list_errors(thread))
            )
    return [
        pair for pair in dict.fromkeys(pairs) if pair.query and pair.passage and pair.query != pair.passage
    ]


def split_pairs(pairs: Sequence[TrainingPair]) -> tuple[list[TrainingPair], list[TrainingPair]]:
    """Split `pairs` into a training part and a held-out part that have no problem in common."""
    training, held_out = [], []
    for pair in pairs:
        if crc32(pair.problem.encode()) % HELD_OUT_INTERVAL:
            training.append(pair)
        else:
            held_out.append(pair)
    return training, held_out[-MAX_HELD_OUT_PAIRS:]


def compare_encoders(old: Encoder, new: Encoder, pairs: Sequence[TrainingPair]) -> Change | None:
    """Return the change from `old` to `new` in the mean reciprocal rank of each pair's passage."""
    if not pairs:
        return None
    ranks = zip(pairs, _rank_passages(old, pairs), _rank_passages(new, pairs), strict=True)
    values = [(pair.problem, 1 / old_rank, 1 / new_rank) for pair, old_rank, new_rank in ranks]
    return compare_values(values, more_is_better=True)


def _rank_passages(encoder: Encoder, pairs: Sequence[TrainingPair]) -> NDArray[np.int64]:
    """Return the rank of each pair's passage, for its query, among the passages of the other problems."""
    queries, texts, problems = zip(*pairs, strict=True)
    scores = encoder.encode(queries) @ encoder.encode(texts).T
    problem_ids = np.unique(problems, return_inverse=True)[1]
    is_ahead = (scores >= scores.diagonal()[:, None]) & (problem_ids[:, None] != problem_ids)
    ranks: NDArray[np.int64] = 1 + is_ahead.sum(axis=1)
    return ranks


def _pair_own_texts(entry: Entry, body: str, boilerplate: frozenset[str]) -> Iterator[tuple[str, str]]:
    """Yield `entry`'s errors with its title, its title with `body`, and its error with its first reply."""
    errors = _list_errors(entry)
    for error in errors:
        yield error, entry.title
    yield entry.title, body
    for comment in entry.comments:
        reply = remove_non_prose(strip_boilerplate(comment.text[:MAX_POST_CHARS], boilerplate)).strip()
        if comment.role != "bot" and len(reply) >= MIN_REPLY_CHARS:
            yield next(iter(errors), entry.title), reply[:MAX_TEXT_CHARS]
            return


def _list_errors(entry: Entry) -> list[str]:
    """Return the first two lines of each symptom of `entry`'s main problem, masked as a paste's are."""
    symptoms = (symptom for problem in entry.problems[:1] for symptom in problem.symptoms)
    return [
        mask_variable_values(" ".join(symptom.split("\n")[:2])).replace(WILDCARD, "") for symptom in symptoms
    ]
