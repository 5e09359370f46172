"""Find and canonicalize the URLs of the issues and pull requests that a text mentions."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_GITHUB_THREAD_URL_PATTERN = re.compile(
    r"(https?://[^/\s]+)/([\w.-]+/[\w.-]+)/(?:issues|pull|discussions)/(\d+)(?!\w)"
)
_JIRA_THREAD_URL_PATTERN = re.compile(r"(https?://\S+/)([A-Z][A-Z0-9_]+)-\d+$")

# The first line consumes code, so that mentions inside code are skipped. Each branch starts with a literal,
# which lets the regex engine skip ahead. For that reason a Jira key is matched from its hyphen.
_MENTION_PATTERN = re.compile(
    r"""```(?s:.*?)(?:```|\Z) | ~~~(?<![^\n]~~~)\w{0,20}\r?\n(?s:.*?)(?:\n~~~|\Z) | `[^`\n]{1,300}`
    | h(?P<url>ttps?://[^\s<>()\[\]"'`|]+)
    | \#(?<!&\#)(?P<number>[1-9]\d{0,6})(?![\w-]|\.\d)
    | -(?<=[A-Z0-9]-)(?P<key>[1-9]\d{0,6})(?![\w-]|\.\d)""",
    re.VERBOSE,
)
# The `owner/repo` in `owner/repo#123`.
_REPOSITORY_PREFIX_PATTERN = re.compile(r"(?<![\w./-])[\w-]+/[\w.-]+$")
# The text after the number of a stack frame or build step:
# "#3 0x00007f… in main", "#2 main () at a.c:4", "#4 /app/index.php(12)", "#7 [build 2/5]", "#5 pc 0001f0".
_STACK_FRAME_SUFFIX_PATTERN = re.compile(
    r"\s+(?:0x[0-9a-f]|pc |/|\[[^\]]*\](?!\()|\{|\d|[A-Z]{4,}\b|[\w:.<>~]+ ?\(|\w+::)|:\s+0x"
)
# The text before a number that identifies something other than an issue: "step #2".
_NON_ISSUE_PREFIX_PATTERN = re.compile(
    r"(?:\w|(?:frame|thread|comment|step|case|option|item|point|line|build|attempt|test|example|scenario"
    r"|gpu|cpu|device|core|worker|job|run|argument|parameter|error|solution|generic|color:|colour:) )$",
    re.IGNORECASE,
)
_NON_ISSUE_LOOKBEHIND_CHARS = 12
_PROJECT_KEY_LOOKBEHIND_CHARS = 30
_NUMBER_CONTEXT_CHARS = 100


class Repository(NamedTuple):
    """A repository on a code host: an `origin` such as `https://github.com`, and `owner/repo`."""

    origin: str
    full_name: str


def canonicalize_url(url: str) -> str:
    """Return `url` without its fragment or trailing slash, and with a pull request's path as an issue's."""
    if github_match := _GITHUB_THREAD_URL_PATTERN.match(url):
        origin, full_name, number = github_match.groups()
        kind = "discussions" if "/discussions/" in github_match[0] else "issues"
        return f"{origin}/{full_name}/{kind}/{number}"
    page_url = url.partition("#")[0].rstrip("/")
    without_query = page_url.partition("?")[0]
    return without_query if _JIRA_THREAD_URL_PATTERN.match(without_query) else page_url


def find_referenced_urls(text: str, base_url: str) -> tuple[str, ...]:
    """Return the distinct canonical URLs of the threads that `text` mentions, except its own `base_url`."""
    urls = dict.fromkeys(canonicalize_url(url) for _, url in find_mentions(text, base_url))
    return tuple(url for url in urls if url != canonicalize_url(base_url))


def find_mentions(text: str, base_url: str) -> Iterator[tuple[int, str]]:
    """Yield the offset and absolute URL, with any fragment, of each thread that `text` mentions.

    Short references such as `#123` and `PROJ-123` are resolved against `base_url`.
    """
    for match in _MENTION_PATTERN.finditer(text):
        if match.lastgroup and (url := _resolve_mention(text, match, base_url)):
            yield match.start(), url


def parse_repository(url: str) -> Repository | None:
    """Return the repository that `url` belongs to, or None.

    On hosts other than github.com, `url` must have the GitHub-style path of a thread, release or file.
    """
    match = re.match(r"(https?://github\.com)/([\w.-]+/[\w.-]+)", url) or re.match(
        r"(https?://[^/]+)/([\w.-]+/[\w.-]+)/(?:issues|pull|discussions|releases|blob)/", url
    )
    return Repository(match[1], match[2]) if match else None


def _resolve_mention(text: str, match: re.Match[str], base_url: str) -> str | None:
    """Return the URL of the thread that `match` in `text` refers to, or None if it refers to no thread."""
    if match["number"]:
        return _resolve_issue_number(text, match, base_url)
    if match["key"]:
        return _resolve_jira_key(text, match, base_url)
    return _resolve_thread_url(match[0].rstrip(".,;:!?*_"), base_url)


def _resolve_issue_number(text: str, match: re.Match[str], base_url: str) -> str | None:
    """Resolve a `match` such as `#123` in `text` against the repository of `base_url`."""
    repository = parse_repository(base_url)
    if not repository:
        return None
    full_name = _find_referenced_repository(text, match, repository.full_name)
    return f"{repository.origin}/{full_name}/issues/{match['number']}" if full_name else None


def _resolve_jira_key(text: str, match: re.Match[str], base_url: str) -> str | None:
    """Resolve a `match` such as `-123` if the Jira project key of `base_url` precedes it in `text`."""
    base_match = _JIRA_THREAD_URL_PATTERN.match(base_url)
    if not base_match:
        return None
    tracker_url, project_key = base_match.groups()
    prefix = text[max(0, match.start() - _PROJECT_KEY_LOOKBEHIND_CHARS) : match.start()]
    preceding_word = re.search(r"[\w/-]*$", prefix)
    if preceding_word and preceding_word[0] == project_key:
        return f"{tracker_url}{project_key}-{match['key']}"
    return None


def _resolve_thread_url(url: str, base_url: str) -> str | None:
    """Return `url` if it is a GitHub or Jira thread, rewritten to the tracker of `base_url` if that moved."""
    if _GITHUB_THREAD_URL_PATTERN.match(url):
        return url
    jira_match = _JIRA_THREAD_URL_PATTERN.match(canonicalize_url(url))
    if not jira_match:
        return None
    tracker_url, project_key = jira_match.groups()
    if base_match := _JIRA_THREAD_URL_PATTERN.match(base_url):
        base_tracker_url, base_project_key = base_match.groups()
        if project_key == base_project_key and not url.startswith(base_tracker_url):
            # After a tracker moves, older posts still link to its previous URL.
            issue_key = jira_match[0].removeprefix(tracker_url)
            return f"{base_tracker_url}{issue_key}"
        if tracker_url == base_tracker_url:
            return url
    return url if tracker_url.endswith("/browse/") else None


def _find_referenced_repository(text: str, match: re.Match[str], default_name: str) -> str | None:
    """Return the `owner/repo` before the `#123` at `match` in `text`, or `default_name` if there is none.

    Return None if the context shows that the number is not an issue reference.
    """
    prefix = text[max(0, match.start() - _NUMBER_CONTEXT_CHARS) : match.start()].rpartition("\n")[2]
    if repository_match := _REPOSITORY_PREFIX_PATTERN.search(prefix.rpartition(" ")[2]):
        return repository_match[0]
    suffix = text[match.end() : match.end() + _NUMBER_CONTEXT_CHARS].partition("\n")[0]
    is_stack_frame = not prefix.strip(" \t>") and _STACK_FRAME_SUFFIX_PATTERN.match(suffix)
    # In a Markdown link the destination identifies the repository, and it is matched separately.
    is_link_text = suffix.startswith("](")
    # `uname` prints kernel build numbers such as "#1 SMP" and "#42~22.04".
    is_kernel_build = suffix.startswith((" SMP", "~"))
    if is_stack_frame or is_link_text or is_kernel_build:
        return None
    has_non_issue_prefix = _NON_ISSUE_PREFIX_PATTERN.search(prefix[-_NON_ISSUE_LOOKBEHIND_CHARS:])
    if has_non_issue_prefix and not prefix.lower().endswith(("pr", "issue")):
        return None
    return default_name
