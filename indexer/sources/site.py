"""Map a source's files to the URLs that citations use."""

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote

from indexer.formats.document import AnchorStyle

_SiteGenerator = Literal["sphinx", "mkdocs", "pages"]
# The files that identify a manual's static site generator.
_GENERATORS_BY_MARKER_FILE: dict[str, _SiteGenerator] = {
    "mkdocs.yml": "mkdocs",
    "index.rst": "sphinx",
    "conf.py": "sphinx",
    "book.toml": "pages",
    "_config.yml": "pages",
}
_MARKER_DIRECTORIES = ("", "docs/", "doc/", "source/", "docs/source/", "doc/source/")
# The directory of the pages relative to the marker file, for generators that use a subdirectory.
_CONTENT_DIRECTORIES_BY_MARKER_FILE = {"mkdocs.yml": "docs/", "book.toml": "src/"}
# A code host displays the source files, regardless of the generator that they are written for.
_CODE_HOST_URL_PATTERN = re.compile(r"(https?://[^/]+/.+?)/(?:-/)?(?:blob|tree)/")


@dataclass(frozen=True, slots=True)
class Site:
    """Build citation URLs for files that are located at `root_url` and optionally published at `base_url`."""

    root_url: str
    base_url: str | None
    generator: _SiteGenerator | None
    # The directory that the generator publishes, with a trailing slash, or "" for the root.
    content_directory: str

    @classmethod
    def from_file_names(cls, file_names: Collection[str], root_url: str, base_url: str | None) -> Site:
        """Return the site at `root_url` and `base_url`, detecting its generator from `file_names`."""
        for directory in _MARKER_DIRECTORIES:
            for marker_file, generator in _GENERATORS_BY_MARKER_FILE.items():
                if directory + marker_file in file_names:
                    subdirectory = _CONTENT_DIRECTORIES_BY_MARKER_FILE.get(marker_file, "")
                    return cls(root_url, base_url, generator, directory + subdirectory)
        return cls(root_url, base_url, None, "")

    @property
    def repository_url(self) -> str | None:
        """Return the URL of the repository that `#123` in a changelog refers to, or None if it is unknown."""
        match = _CODE_HOST_URL_PATTERN.match(f"{self.base_url}/") or _CODE_HOST_URL_PATTERN.match(
            self.root_url
        )
        return match[1] if match else None

    def build_file_url(self, file_name: str) -> str:
        """Return the URL of the source file `file_name` under `root_url`."""
        return _join_url(self.root_url, file_name)

    def resolve_page(self, file_name: str) -> tuple[str, AnchorStyle]:
        """Return the citation URL of `file_name` and the style of the heading anchors at that URL."""
        stem, suffix = posixpath.splitext(file_name)
        is_rst = suffix.lower() in (".rst", ".rest")
        if not self.base_url or not file_name.startswith(self.content_directory):
            is_local_rst = is_rst and self.root_url.startswith("file:")
            return self.build_file_url(file_name), "sphinx" if is_local_rst else "github"
        if _CODE_HOST_URL_PATTERN.match(f"{self.base_url}/"):
            return _join_url(self.base_url, file_name), "github"
        stem = stem.removeprefix(self.content_directory)
        is_rendered = suffix.lower() in (".md", ".markdown", ".ipynb")
        if is_rst or (is_rendered and self.generator == "sphinx"):
            return _join_url(self.base_url, f"{stem}.html"), "sphinx"
        if is_rendered and self.generator == "mkdocs":
            return _join_url(self.base_url, re.sub(r"(^|(?<=/))(index|README)/$", "", f"{stem}/")), "mkdocs"
        if is_rendered and self.generator:
            return _join_url(self.base_url, f"{stem}.html"), "github"
        return _join_url(self.base_url, file_name.removeprefix(self.content_directory)), "github"


def _join_url(base_url: str, path: str) -> str:
    return f"{base_url.removesuffix('/')}/{quote(path)}"
