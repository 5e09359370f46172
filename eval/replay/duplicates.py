"""Build labelled queries from a tracker's threads, with its duplicate links as the relevance labels."""

from collections import defaultdict
from collections.abc import Mapping

from scipy.cluster.hierarchy import DisjointSet

from eval.replay.point_in_time import MAX_TIMESTAMP, get_creation_timestamp, parse_earliest_timestamp
from eval.replay.runner import load_all_entries
from eval.scoring.queries import LabelledQuery
from indexer.knowledge_base import KnowledgeBase
from kb.entries import Entry
from kb.errors import CasebookError
from kb.paste import extract_error_lines, parse_paste
from kb.text.links import canonicalize_url
from kb.text.markdown import extract_code_blocks

# With fewer, the 95% confidence interval of a proportion is wider than 25 percentage points.
MIN_RELIABLE_DUPLICATES = 50


def load_dated_threads(knowledge_base: KnowledgeBase) -> dict[str, Entry]:
    """Return the threads of `knowledge_base` that have a creation date, by canonical URL, oldest first."""
    threads = [stored.entry for stored in load_all_entries(knowledge_base) if stored.entry.kind == "thread"]
    return {
        canonicalize_url(thread.url): thread
        for thread in sorted(threads, key=get_creation_timestamp)
        if get_creation_timestamp(thread) < MAX_TIMESTAMP
    }


def build_duplicate_queries(threads: Mapping[str, Entry], max_duplicates: int) -> list[LabelledQuery]:
    """Return the queries for the most recent `max_duplicates` duplicates in `threads`.

    `threads` is keyed by canonical URL, oldest first. Every earlier thread that is connected to a duplicate
    by a chain of duplicate links is relevant to its queries.
    """
    original_urls = {
        url: canonicalize_url(thread.duplicate_of) for url, thread in threads.items() if thread.duplicate_of
    }
    clusters = DisjointSet([*original_urls, *original_urls.values()])
    for url, original_url in original_urls.items():
        clusters.merge(url, original_url)
    urls_by_cluster: defaultdict[str, list[str]] = defaultdict(list)
    for url in threads:
        if url in clusters:
            urls_by_cluster[clusters[url]].append(url)

    queries: list[LabelledQuery] = []
    for duplicate_url in list(original_urls)[-max_duplicates:]:
        duplicate = threads[duplicate_url]
        query_timestamp = parse_earliest_timestamp(duplicate.date) or MAX_TIMESTAMP
        relevant_urls = [
            url
            for url in urls_by_cluster[clusters[duplicate_url]]
            if get_creation_timestamp(threads[url]) < query_timestamp
        ]
        queries.extend(filter(is_parsable, _build_thread_queries(duplicate, relevant_urls)))
    return queries


def build_report_query(thread: Entry, kind: str, relevant_urls: list[str]) -> LabelledQuery:
    """Return a query of `kind` whose text is the title and body of `thread`."""
    return LabelledQuery(
        id=f"{thread.url} {kind}",
        text=f"{thread.title}\n\n{thread.text}",
        relevant=relevant_urls,
        kind=kind,
        url=canonicalize_url(thread.url),
        asked_at=thread.date,
    )


def is_parsable(query: LabelledQuery) -> bool:
    """Return whether the paste parser accepts the text of `query`. It rejects empty text and binary data."""
    try:
        parse_paste(query.text)
    except CasebookError:
        return False
    return True


def extract_program_output(report: str) -> str:
    """Return the code blocks of `report` that contain an error, or its error lines if no block does."""
    error_blocks = [block for block in extract_code_blocks(report) if extract_error_lines(block)]
    if error_blocks:
        return "\n\n".join(error_blocks)
    lines = sorted(extract_error_lines(report), key=lambda line: line.number)
    return "\n".join(line.text for line in lines)


def _build_thread_queries(thread: Entry, relevant_urls: list[str]) -> list[LabelledQuery]:
    """Return a "report" and a "paste" query if `thread` has program output, otherwise a "prose" query."""
    output = extract_program_output(thread.text)
    if not output:
        return [build_report_query(thread, "prose", relevant_urls)]
    paste_query = build_report_query(thread, "paste", relevant_urls).model_copy(update={"text": output})
    return [build_report_query(thread, "report", relevant_urls), paste_query]
