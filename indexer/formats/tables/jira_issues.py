"""Parses Jira's CSV export."""

import re
from collections.abc import Collection, Iterator
from urllib.parse import quote

from indexer.formats.jira.issues import build_browse_url, build_tags, get_author_role, parse_issue_state
from indexer.formats.jira.wiki_markup import convert_jira_to_markdown
from indexer.formats.normalization import build_title
from indexer.formats.tables.dates import TableDateParser
from indexer.formats.tables.parser import TableRow
from indexer.models.source_events import SkippedItem
from kb.entries import Comment, Entry

_KEY_COLUMNS = ("issue key", "key")
_COMMENT_COLUMNS = ("comment", "comments", "comment body")
_REPORTER_COLUMNS = ("reporter", "reporter id")
_ASSIGNEE_COLUMNS = ("assignee", "assignee id")
# A comment cell is `date;author;body`. The date must contain at least two numbers, which excludes most
# sentences that end in a semicolon.
_COMMENT_PREFIX_PATTERN = re.compile(
    r"(?=[^;\n]{0,30}\d[-/.:][\w ])(?=\D{0,12}\d+\D+\d)(?P<date>[^;\n]{6,40});(?P<author>[^;\n]{0,200});"
)


def is_jira_header(column_names: Collection[str]) -> bool:
    """Return whether the normalized `column_names` could be the header of a Jira export."""
    has_summary = "summary" in column_names
    has_description = "description" in column_names
    if "issue key" in column_names or "issue id" in column_names:
        return has_summary or has_description
    has_jira_column = any(name in column_names for name in ("resolution", "issue type", "comment"))
    return has_summary and has_description and has_jira_column


def parse_jira_table(
    rows: list[TableRow], site_url: str | None, file_url: str
) -> Iterator[Entry | SkippedItem]:
    """Yield a thread, or a Skipped, for each of `rows`, then a Skipped if any date could not be parsed.

    Threads are cited to `site_url`, or to `file_url` if the site is unknown.
    """
    date_parser = TableDateParser(_collect_dates(rows))
    for row in rows:
        if row.get_first_cell("security level").lower() not in ("", "none"):
            yield SkippedItem(row.location, "the issue has a security level", is_error=False)
        elif not row.get_first_cell("summary", "description"):
            yield SkippedItem(row.location, "the row has no summary and no description")
        elif not row.get_cells(*_KEY_COLUMNS, "issue id", "description", "status", "created"):
            yield SkippedItem(row.location, "the row is not an issue", is_error=False)
        else:
            yield _build_thread(row, site_url, file_url, date_parser)
    yield from date_parser.report_errors()


def _collect_dates(rows: list[TableRow]) -> Iterator[str]:
    """Yield the unparsed date of every issue, resolution and comment in `rows`."""
    for row in rows:
        yield from row.get_cells("created", "resolved")
        for cell in row.get_cells(*_COMMENT_COLUMNS):
            date_text, _, _ = _split_comment_cell(cell)
            yield date_text


def _build_thread(row: TableRow, site_url: str | None, file_url: str, date_parser: TableDateParser) -> Entry:
    """Return the issue in `row` as a thread. Its comments are sorted by date if all of them have one."""
    url = _build_row_url(row, site_url, file_url)
    state, state_reason = parse_issue_state(
        row.get_first_cell("status"), row.get_first_cell("status category"), row.get_first_cell("resolution")
    )
    original_key = row.get_first_cell("outward issue link duplicate") if state_reason == "duplicate" else ""
    text = convert_jira_to_markdown(row.get_first_cell("description"))
    comments = [_parse_comment(cell, row, date_parser) for cell in row.get_cells(*_COMMENT_COLUMNS)]
    if all(comment.date for comment in comments):
        comments.sort(key=lambda comment: comment.date or "")
    labels = row.get_cells("labels", "component s", "components")
    return Entry(
        key=url,
        kind="thread",
        title=build_title(row.get_first_cell("summary"), text),
        url=url,
        text=text,
        author=row.get_first_cell(*_REPORTER_COLUMNS) or None,
        date=date_parser.parse_cell(row.get_first_cell("created"), row.location),
        tags=build_tags(labels, row.get_cells("fix version s", "fix versions")),
        comments=tuple(comments),
        state=state,
        state_reason=state_reason,
        closed=date_parser.parse_cell(row.get_first_cell("resolved"), row.location),
        duplicate_of=_build_issue_url(original_key, site_url, file_url) if original_key else None,
    )


def _build_row_url(row: TableRow, site_url: str | None, file_url: str) -> str:
    """Return the URL of the issue in `row`, from its key, else its id, else its summary and date."""
    if issue_key := row.get_first_cell(*_KEY_COLUMNS):
        return _build_issue_url(issue_key, site_url, file_url)
    issue_id = row.get_first_cell("issue id").removesuffix(".0")
    if site_url and issue_id:
        return f"{site_url.rstrip('/')}/secure/ViewIssue.jspa?id={quote(issue_id)}"
    fragment = issue_id or f"{row.get_first_cell('summary')} {row.get_first_cell('created')}"
    return f"{file_url}#{quote(fragment)}"


def _build_issue_url(issue_key: str, site_url: str | None, file_url: str) -> str:
    """Return the URL of `issue_key` on `site_url`, or a fragment of `file_url` if the site is unknown."""
    return build_browse_url(site_url, quote(issue_key)) if site_url else f"{file_url}#{quote(issue_key)}"


def _parse_comment(cell: str, row: TableRow, date_parser: TableDateParser) -> Comment:
    """Return the comment in `cell`, with its author's role in the issue in `row`."""
    date_text, author, body = _split_comment_cell(cell)
    role = get_author_role(author, row.get_cells(*_REPORTER_COLUMNS), row.get_cells(*_ASSIGNEE_COLUMNS))
    # Jira Cloud exports an account id as the author, and names only for the reporter and the assignee.
    if role == "reporter":
        author = row.get_first_cell(*_REPORTER_COLUMNS)
    elif role == "maintainer":
        author = row.get_first_cell(*_ASSIGNEE_COLUMNS)
    date = date_parser.parse_cell(date_text, row.location)
    return Comment(convert_jira_to_markdown(body), author or None, role, date)


def _split_comment_cell(cell: str) -> tuple[str, str, str]:
    """Return the date, author and body in `cell`. The date and author are "" if it has no prefix."""
    prefix = _COMMENT_PREFIX_PATTERN.match(cell)
    if not prefix:
        return "", "", cell
    return prefix["date"].strip(), prefix["author"].strip(), cell[prefix.end() :]
