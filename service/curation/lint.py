"""Linting of case files: format errors, ambiguous symptoms, and cases that are outdated by their thread."""

from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from indexer.formats.decoding import decode_text, strip_control_codes
from indexer.knowledge_base import KnowledgeBase
from indexer.models.scope import UNRESTRICTED_SCOPE, Scope
from indexer.models.source_events import Source
from indexer.sources.directory import list_directory, load_ancestor_ignore_rules
from indexer.store.entries import EntryStore
from kb.case_format.drafts import find_stale_reason
from kb.case_format.parser import find_case_violations, parse_case
from kb.entries import Entry
from kb.errors import CasebookError
from kb.paste import parse_paste
from kb.text.tokenization import WILDCARD
from service.answering.pipeline import AnswerPipeline
from service.models.verdict import KNOWN_THRESHOLD
from service.ranking.collapsing import RERANK_DEPTH

_MAX_QUOTED_SYMPTOM_CHARS = 80


def lint_cases(path: Path, entry_store: EntryStore) -> tuple[int, list[str]]:
    """Return the number of cases in the file or directory `path`, and their violations.

    A case is also compared with its source thread, if `entry_store` contains it.
    """
    cases: list[Entry] = []
    violations: list[str] = []
    for case_path in _list_case_files(path):
        text = strip_control_codes(decode_text(case_path.read_bytes()))
        violations += find_case_violations(text, str(case_path))
        # A parse error is already among the violations.
        with suppress(CasebookError):
            if case := parse_case(text, str(case_path), case_path.resolve().as_uri()):
                cases.append(case)
    if not cases and not violations:
        raise CasebookError(f"{path} holds no Markdown cases.")

    with (
        TemporaryDirectory() as data_directory,
        closing(KnowledgeBase(Path(data_directory))) as knowledge_base,
    ):
        knowledge_base.store.sources.register_source(Source("cases", str(path)))
        knowledge_base.apply_events("cases", lambda _: iter(cases))
        for case in cases:
            violations += _find_symptom_violations(case, AnswerPipeline(knowledge_base))
    case_urls = {case.url for case in cases}
    for case in cases:
        violations += _find_staleness_violations(case, entry_store)
        is_superseded_by_file = (case.superseded_by or "").startswith("file:")
        if path.is_dir() and is_superseded_by_file and case.superseded_by not in case_urls:
            violations.append(f"{case.key}: superseded_by names no case here; give its `url` if it has one")
    return len(cases), violations


def _list_case_files(path: Path) -> list[Path]:
    """Return `path` if it is a file, otherwise the Markdown files under it except READMEs."""
    if path.is_file():
        return [path]
    directory = path.resolve()
    file_paths = (
        path / name for name in sorted(list_directory(directory, load_ancestor_ignore_rules(directory)).files)
    )
    return [
        file_path
        for file_path in file_paths
        if file_path.suffix.lower() in (".md", ".markdown") and file_path.stem.lower() != "readme"
    ]


def _find_symptom_violations(case: Entry, pipeline: AnswerPipeline) -> Iterator[str]:
    """Yield a violation for each symptom of `case` that matches another case, or does not match `case`."""
    index = pipeline.knowledge_base.get_snapshot().restrict_to(UNRESTRICTED_SCOPE)
    for symptom in case.problems[0].symptoms:
        location = f'{case.key}: the symptom "{symptom.splitlines()[0][:_MAX_QUOTED_SYMPTOM_CHARS]}"'
        query_text = symptom.replace(WILDCARD, "1")
        results = (
            pipeline.find_results(parse_paste(query_text), index, RERANK_DEPTH) if query_text.strip() else []
        )
        matched_keys = [result.stored.entry.key for result in results if result.confidence >= KNOWN_THRESHOLD]
        if other_keys := [key for key in matched_keys if key != case.key]:
            yield f"{location} also matches {', '.join(other_keys)}; add what tells them apart"
        elif not matched_keys and not case.superseded_by:
            yield f"{location} does not find its own case for sure; quote more of the message"


def _find_staleness_violations(case: Entry, entry_store: EntryStore) -> list[str]:
    """Return a violation if `case` is outdated by its source thread in `entry_store`."""
    threads = entry_store.find_by_url(case.url, Scope(kinds=frozenset({"thread"})))
    if threads and (reason := find_stale_reason(case, threads[0].entry)):
        return [f"{case.key}: {reason}"]
    return []
