"""Parse the locations of GitHub and Jira sources."""

import re
from urllib.parse import urlsplit

from kb.errors import CasebookError


def locate_github(raw_location: str) -> tuple[str, str]:
    """Return `owner/repo` and the normalized location for `raw_location`.

    The format is `github:owner/repo`, or `github:host/owner/repo` for GitHub Enterprise.
    """
    path = raw_location.partition(":")[2].removeprefix("https://").removeprefix("github.com/")
    path = path.rstrip("/").removesuffix(".git")
    match = re.fullmatch(r"(?:[\w-]+(?:\.[\w-]+)+(?::\d+)?/)?([\w-]+/(?!\.+$)[\w.-]+)", path)
    if not match:
        raise CasebookError(f"{raw_location}: not a repository. Write github:owner/repo.")
    return match[1], f"github:{path}"


def locate_jira(raw_location: str) -> tuple[str, str]:
    """Return the host name and the normalized location for `raw_location`.

    The format is `jira:https://host`, followed by the context path if the site has one.
    """
    site_url = raw_location.partition(":")[2].rstrip("/")
    parts = urlsplit(site_url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise CasebookError(f"{raw_location}: not a Jira site. Write jira:https://host.")
    return parts.hostname, f"jira:{site_url}"
