"""Groups the export files that must be parsed together, and selects a parser by each file's content."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

from indexer.formats.github.export import GitHubExportParser, is_github_object
from indexer.formats.jira.issues import get_site_url, is_jira_issue, is_restricted, parse_jira_issue
from indexer.formats.json_objects import (
    JsonObject,
    get_int,
    get_object,
    get_objects,
    get_string,
    load_export_text,
    parse_json_objects,
)
from indexer.formats.slack.export import (
    CHANNELS_FILE_NAME,
    DAILY_FILE_PATTERN,
    METADATA_FILE_NAMES,
    is_slack_message,
    normalize_file_name,
    parse_slack_export,
)
from indexer.formats.tables.cases import has_remedy_cells, is_case_header, parse_case_table
from indexer.formats.tables.jira_issues import is_jira_header, parse_jira_table
from indexer.formats.tables.parser import ColumnIndexes, TableRow, parse_table
from indexer.models.source_events import SkippedItem
from kb.entries import Entry
from kb.errors import CasebookError

_EXPORT_SUFFIX_PATTERN = re.compile(r"\.(?:(?P<json>json|jsonl|ndjson)|csv|tsv)(\.gz)?$", re.IGNORECASE)
_JSON_START_PATTERN = re.compile(r'[\s\[]*\{\s*["}]|\s*\[[\s\[]*\]')
# The keys under which Jira's search, GitHub's search and GraphQL responses nest their results.
_ENVELOPE_KEYS = ("data", "repository", "issues", "discussions", "items", "nodes", "edges", "node")
_MAX_API_ERROR_CHARS = 200


def group_export_files(file_names: Iterable[str]) -> dict[str, list[str]]:
    """Return those of `file_names` that may be exports, keyed by the name of the group they are parsed in.

    A Slack export is one group, as is a directory of GitHub issues and comments. Any other file is alone.
    """
    is_json_by_name = {
        name: suffix["json"] is not None
        for name in sorted(file_names)
        if (suffix := _EXPORT_SUFFIX_PATTERN.search(name))
    }
    json_file_names = [name for name, is_json in is_json_by_name.items() if is_json]
    slack_directories = _find_slack_directories(json_file_names)
    comment_directories = _find_comment_directories(json_file_names)
    groups: dict[str, list[str]] = {}
    for name, is_json in is_json_by_name.items():
        group_name = _get_group_name(name, slack_directories, comment_directories) if is_json else name
        groups.setdefault(group_name, []).append(name)
    return groups


def _find_slack_directories(file_names: list[str]) -> set[str]:
    """Return the directories in `file_names` that have a channel list and a channel's daily file."""
    with_channel_list = {
        _get_parent_directory(name) for name in file_names if normalize_file_name(name) == CHANNELS_FILE_NAME
    }
    with_daily_files = {
        _get_parent_directory(_get_parent_directory(name))
        for name in file_names
        if DAILY_FILE_PATTERN.fullmatch(name)
    }
    return with_channel_list & with_daily_files


def _find_comment_directories(file_names: list[str]) -> set[str]:
    """Return the issue directories in `file_names` that have a file with "comment" in its relative path."""
    directories = set()
    for name in file_names:
        directory = _get_issue_directory(name)
        if "comment" in name.removeprefix(directory).lower():
            directories.add(directory)
    return directories


def _get_group_name(file_name: str, slack_directories: set[str], comment_directories: set[str]) -> str:
    """Return the name of the group that the JSON file `file_name` is parsed in."""
    directory = _get_parent_directory(file_name)
    if DAILY_FILE_PATTERN.fullmatch(file_name) and _get_parent_directory(directory) in slack_directories:
        return _get_parent_directory(directory) + CHANNELS_FILE_NAME
    if normalize_file_name(file_name) in METADATA_FILE_NAMES and directory in slack_directories:
        return directory + CHANNELS_FILE_NAME
    issue_directory = _get_issue_directory(file_name)
    return f"{issue_directory}*.json" if issue_directory in comment_directories else file_name


def _get_parent_directory(path: str) -> str:
    """Return the parent directory of `path` with a trailing slash, or "" at the top level."""
    return posixpath.join(posixpath.dirname(path.rstrip("/")), "")


def _get_issue_directory(file_name: str) -> str:
    """Return the directory of `file_name`, treating `issues/1.json` and `comments/1.json` as siblings."""
    directory = _get_parent_directory(file_name)
    if posixpath.basename(directory.removesuffix("/")).lower() in ("issues", "comments"):
        return _get_parent_directory(directory)
    return directory


def parse_exports(
    loaders: Mapping[str, Callable[[], str]], base_url: str | None, get_file_url: Callable[[str], str]
) -> Iterator[Entry | SkippedItem]:
    """Yield the entries of one group of export files, and a Skipped for whatever cannot be parsed.

    `loaders` maps each file name to a function that returns the file's text. `base_url` is the URL of the
    Jira site or Slack workspace. An entry that has no URL is cited to `get_file_url(file_name)`.
    """
    if _is_slack_export(loaders):
        yield from parse_slack_export(loaders, base_url, get_file_url)
        return
    github_parser = GitHubExportParser()
    for file_name, loader in loaders.items():
        text = load_export_text(file_name, loader)
        if isinstance(text, SkippedItem):
            yield text
        elif _JSON_START_PATTERN.match(text):
            yield from _parse_json_export(file_name, text, base_url, get_file_url(file_name), github_parser)
        elif table := parse_table(file_name, text, _is_supported_header):
            yield from _parse_table_export(file_name, table, base_url, get_file_url(file_name))
        elif table is not None:
            yield SkippedItem(file_name, "the table has no rows under its header", is_error=False)
        elif ".json" in file_name.lower():
            yield from _parse_json_export(file_name, text, base_url, get_file_url(file_name), github_parser)
        else:
            reason = "not a Jira export, and no header names a problem and a solution column"
            yield SkippedItem(file_name, reason, is_error=False)
    yield from github_parser.flush_pending_issues()


def _is_slack_export(file_names: Collection[str]) -> bool:
    has_channel_list = any(normalize_file_name(name) == CHANNELS_FILE_NAME for name in file_names)
    return has_channel_list and any(DAILY_FILE_PATTERN.fullmatch(name) for name in file_names)


def _parse_json_export(
    file_name: str, text: str, site_url: str | None, file_url: str, github_parser: GitHubExportParser
) -> Iterator[Entry | SkippedItem]:
    """Yield the GitHub and Jira issues in the JSON `text`, followed by its errors.

    Errors are deferred so that a file with no issues is reported once, not once for each object in it.
    """
    errors: list[SkippedItem] = []
    has_issues = False
    file_error = SkippedItem(file_name, "holds no GitHub or Jira issues", is_error=False)
    for result in parse_json_objects(file_name, text):
        if isinstance(result, SkippedItem):
            errors.append(result)
            if not file_error.is_error:
                file_error = result
            continue
        location, top_level_object = result
        for json_object in _unwrap_envelopes(top_level_object):
            if is_github_object(json_object):
                has_issues = True
                yield from github_parser.add_object(location, json_object, file_url)
            elif is_jira_issue(json_object):
                has_issues = True
                yield from _parse_exported_jira_issue(location, json_object, site_url, file_url)
            elif is_slack_message(json_object):
                reason = f"Slack messages are read only with {CHANNELS_FILE_NAME}; add the whole export"
                yield SkippedItem(file_name, reason, is_error=False)
                return
            elif api_error := _get_api_error(json_object):
                reason = f"holds an API's error in place of issues: {api_error[:_MAX_API_ERROR_CHARS]}"
                file_error = SkippedItem(location, reason)
                errors.append(file_error)
            else:
                reason = "the row is not an issue; it needs a number, a title and a body"
                errors.append(SkippedItem(location, reason))
    if has_issues:
        yield from errors
    else:
        yield file_error


def _unwrap_envelopes(top_level_object: JsonObject) -> Iterator[JsonObject]:
    """Yield the objects nested in `top_level_object` under _ENVELOPE_KEYS, or itself if it has none."""
    stack = [top_level_object]
    while stack:
        json_object = stack.pop()
        key = next((key for key in _ENVELOPE_KEYS if isinstance(json_object.get(key), dict | list)), None)
        if key is None or is_github_object(json_object):
            yield json_object
        elif nested_object := get_object(json_object, key):
            stack.append(nested_object)
        else:
            stack.extend(reversed(get_objects(json_object, key)))


def _get_api_error(json_object: JsonObject) -> str:
    """Return the message in `json_object` if it is a Jira or GitHub error response, otherwise ""."""
    if "errorMessages" in json_object:
        return str(json_object["errorMessages"])
    return get_string(json_object, "message") if "documentation_url" in json_object else ""


def _parse_exported_jira_issue(
    location: str, issue: JsonObject, site_url: str | None, file_url: str
) -> Iterator[Entry | SkippedItem]:
    """Yield `issue` as an entry, and a Skipped at `location` if it is restricted, invalid or incomplete."""
    location = f"{location} {get_string(issue, 'key')}".rstrip()
    if is_restricted(issue):
        yield SkippedItem(location, "the issue has a security level", is_error=False)
        return
    try:
        yield parse_jira_issue(issue, get_site_url(issue) or site_url or "", file_url)
    except CasebookError as error:
        yield SkippedItem(location, str(error))
    comment_page = get_object(get_object(issue, "fields"), "comment")
    missing_count = get_int(comment_page, "total") - len(get_objects(comment_page, "comments"))
    if missing_count > 0:
        reason = f"the export lacks {missing_count} of its comments; add the site to get all"
        yield SkippedItem(location, reason, is_error=False)


def _is_supported_header(columns: ColumnIndexes) -> bool:
    return is_jira_header(columns) or is_case_header(columns)


def _parse_table_export(
    file_name: str, table: list[TableRow | SkippedItem], site_url: str | None, file_url: str
) -> Iterator[Entry | SkippedItem]:
    """Yield the errors in `table`, then its rows as Jira issues or as cases."""
    yield from (row for row in table if isinstance(row, SkippedItem))
    rows = [row for row in table if isinstance(row, TableRow)]
    if not rows:
        return
    if _is_jira_table(rows):
        yield from parse_jira_table(rows, site_url, file_url)
    else:
        yield from parse_case_table(file_name, rows, file_url)


def _is_jira_table(rows: list[TableRow]) -> bool:
    """Return whether `rows` are a Jira export rather than a table of cases.

    Summary, Description and Resolution columns occur in both, so the cells resolve an ambiguous header.
    """
    columns = rows[0].columns
    if not is_jira_header(columns):
        return False
    if not is_case_header(columns) or "issue key" in columns or "security level" in columns:
        return True
    return not has_remedy_cells(rows)
