"""Comment on a new issue with a known fix. The comment is unsolicited, so unclear cases are skipped."""

import logging
from datetime import UTC, datetime, timedelta

import httpx2

from indexer.formats.github.issues import get_html_url, is_pull_request
from indexer.formats.json_objects import JsonObject, get_string
from indexer.models.source_events import Source
from indexer.sources.github.client import RepositoryClient, split_location
from kb.errors import CasebookError
from service.application import Application
from service.github.settings import GitHubSettings
from service.models.answer import Answer
from service.models.limits import IDEMPOTENCY_KEY_TTL_SECONDS
from service.rendering.markdown import render_unsolicited_markdown

# Identifies the comments that Casebook has posted.
COMMENT_MARKER = "<!-- casebook -->"
COMMENT_FOOTER = (
    "<sub>Casebook matched this issue automatically. If it is another problem, please say so.</sub>"
)
# Shorter than the idempotency key's TTL, so that an expired key cannot lead to a second comment.
MAX_ISSUE_AGE = timedelta(seconds=IDEMPOTENCY_KEY_TTL_SECONDS / 2)

log = logging.getLogger(__name__)


class _CommentClient(RepositoryClient):
    """Extend the read-only repository client with posting comments."""

    def post_comment(self, issue_number: int, body: str) -> httpx2.Response:
        """Post `body` on issue `issue_number`, without retries: after a timeout or a 5xx it may exist."""
        url = f"{self.base_url}/repos/{self.name}/issues/{issue_number}/comments"
        try:
            return self._client.post(url, json={"body": body})
        except httpx2.HTTPError as error:
            raise CasebookError(f"{url}: no response ({error}); the comment is not retried") from None


def comment_on_issue(
    source: Source, issue_number: int, application: Application, settings: GitHubSettings
) -> None:
    """Comment at most once on issue `issue_number` of `source`, if it is new and a public source matches it.

    If `settings.github_dry_run` is set, the comment is logged instead of posted.
    """
    host, repository_name = split_location(source.location)
    with _CommentClient(host, repository_name, settings) as client:
        # Fetch the issue's current state, because the event may be a redelivery of an old one.
        issue = client.fetch_issue(issue_number)
        if issue is None or not _is_new_open_issue(issue, f"/{client.name}/issues/{issue_number}"):
            return
        issue_url = get_html_url(issue)
        answer = _find_known_answer(issue, application)
        if answer is None:
            log.info("No comment on %s: no public source has a known match.", issue_url)
            return
        if any(
            COMMENT_MARKER in get_string(comment, "body") for comment in client.fetch_comments(issue) or []
        ):
            return
        body = f"{COMMENT_MARKER}\n{render_unsolicited_markdown(answer)}\n{COMMENT_FOOTER}"
        if settings.github_dry_run:
            log.warning("Dry run. With CASEBOOK_GITHUB_DRY_RUN=false, %s would get:\n%s", issue_url, body)
        elif application.idempotency_keys.acquire_key("comment", issue_url):
            response = client.post_comment(issue_number, body)
            if response.is_client_error:
                # After a 4xx the comment certainly does not exist, so a redelivery may retry it.
                application.idempotency_keys.release_key("comment", issue_url)
            if not response.is_success:
                raise CasebookError(
                    f"{issue_url}: HTTP {response.status_code} for the comment; check that "
                    "CASEBOOK_GITHUB_TOKEN may write issues"
                )
            log.info("Commented on %s.", issue_url)


def _is_new_open_issue(issue: JsonObject, expected_path: str) -> bool:
    """Return whether `issue` is open, unlocked, newer than MAX_ISSUE_AGE and still at `expected_path`.

    An issue that was transferred to another repository has a different path.
    """
    return (
        get_string(issue, "state") == "open"
        and not (issue.get("locked") or is_pull_request(issue))
        and get_html_url(issue).lower().endswith(expected_path.lower())
        and datetime.now(UTC) - datetime.fromisoformat(get_string(issue, "created_at")) < MAX_ISSUE_AGE
    )


def _find_known_answer(issue: JsonObject, application: Application) -> Answer | None:
    """Return the answer to `issue` from the public sources if its verdict is `known`, otherwise None.

    No user made this query, so it is neither stored nor counted in the usage statistics.
    """
    issue_url = get_html_url(issue)
    text = f"{get_string(issue, 'title')}\n\n{get_string(issue, 'body')}"
    answer = application.preview_answer(text, application.get_public_scope(), limit=1, excluded_url=issue_url)
    # If the issue was collapsed into the match as a duplicate, the confidence comes from matching itself.
    if answer.verdict != "known" or issue_url in answer.matches[0].duplicates:
        return None
    return answer
