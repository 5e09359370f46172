"""Extracts the releases, pull requests and commits that a post names as containing the fix."""

import re

from kb.text.links import canonicalize_url, find_mentions, parse_repository
from kb.threads.posts import Post

_RELEASE_MENTION = re.compile(
    r"\b(?:in|with|as of|since|by|to|from|for|version|release) (?:the )?(?:(?:latest|next|new|upcoming) )?"
    r"(?:(?:release|version),? \(?)?`?(?:(?P<product>[A-Za-z][\w.-]{0,40})`?(?: |==|@| ?>= ?))?(?:(?:version"
    r"|release) )?"
    r"[`*\[(]{0,2}v?(?P<version>\d+(?:\.\d+)+(?:[-.]?(?:a|b|rc|alpha|beta|dev|post)[.-]?\d+)?)(?!\.?[\dx])",
    re.IGNORECASE,
)
_FIX_KEYWORD = re.compile(
    r"\b(?:fix|resolved|addressed|solved|implemented|corrected|landed|shipped|released|available)", re.I
)
# The text after one of these words says where the bug was introduced or still occurs, not where it was fixed.
_REGRESSION_KEYWORD = re.compile(r"\b(?:but|introduced|regress\w+|broke\w*|caused|unlike)\b", re.I)
# Words that can precede a version number but are not product names.
_PRODUCT_STOPWORDS = frozenset(
    {
        "version",
        "release",
        "the",
        "v",
        "latest",
        "beta",
        "stable",
        "nightly",
        "and",
        "or",
        "least",
        "upcoming",
        "next",
        "in",
    }
)
_CHANGE_URL = re.compile(r"https?://[^\s<>()\"]{1,200}/(?:commit|merge_requests|pull-requests|cl)/\w+")
# A commit hash with an optional "owner/repo@" prefix.
_COMMIT_REFERENCE = re.compile(
    r"(?<![\w/@#.-])(?:([\w-]+/[\w.-]+)@)?((?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40})(?![^\W_])"
)


def extract_fix_versions(post: Post) -> dict[str, str]:
    """Return the first fix version that `post` names for each product. An unnamed product has the key ""."""
    versions_by_product: dict[str, str] = {}
    for index in post.find_segments("fixed"):
        sentence = post.get_source_text(index)
        keyword_match = _FIX_KEYWORD.search(sentence)
        if not keyword_match:
            continue
        release_match = _RELEASE_MENTION.search(_strip_regression_clause(sentence[keyword_match.start() :]))
        if not release_match:
            continue
        product = release_match["product"] or ""
        if product.lower() in _PRODUCT_STOPWORDS:
            product = ""
        versions_by_product.setdefault(product, release_match["version"])
    return versions_by_product


def extract_fix_urls(post: Post, thread_url: str) -> tuple[str, ...]:
    """Return the URLs of the pull requests and commits that `post` names as the fix.

    Issue numbers and commit hashes are resolved against `thread_url`.
    """
    urls: list[str] = []
    repository = parse_repository(thread_url)
    for index in post.find_segments("fixed", "pending"):
        sentence = _strip_regression_clause(post.get_source_text(index))
        urls.extend(url.partition("#")[0] for _, url in find_mentions(sentence, thread_url))
        urls.extend(_CHANGE_URL.findall(sentence))
        if repository:
            site_url, thread_repository = repository
            for commit_repository, commit_hash in _COMMIT_REFERENCE.findall(sentence):
                urls.append(f"{site_url}/{commit_repository or thread_repository}/commit/{commit_hash}")
    return tuple(url for url in dict.fromkeys(urls) if canonicalize_url(url) != canonicalize_url(thread_url))


def _strip_regression_clause(sentence: str) -> str:
    """Return the part of `sentence` before the first `_REGRESSION_KEYWORD`."""
    return _REGRESSION_KEYWORD.split(sentence)[0]
