"""Defines Document, the input of every document parser."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Literal

from indexer.formats.decoding import decode_text, strip_control_codes
from kb.errors import CasebookError
from kb.text.markdown import normalize_newlines

# The site generator whose algorithm converts a heading to an anchor.
AnchorStyle = Literal["github", "sphinx", "mkdocs"]
# Copied text may contain a few stray NULs. A file is binary if it has more than _MAX_STRAY_NULS, plus one
# for every _CHARS_PER_STRAY_NUL characters.
_MAX_STRAY_NULS = 2
_CHARS_PER_STRAY_NUL = 1000


@dataclass(frozen=True, slots=True)
class Document:
    """A file to parse. `name` is its path in the source, and `url` is the URL to cite."""

    name: str
    data: bytes
    url: str
    anchor_style: AnchorStyle = "github"
    # The text of each included file, keyed by the name in the include directive.
    included_files: Mapping[str, str] = field(default_factory=dict)
    # The repository that a bare `#123` refers to.
    repository: str | None = None

    @property
    def default_title(self) -> str:
        """Return the file name's stem, which is the title of a page that declares none."""
        return PurePosixPath(self.name.removesuffix(".gz")).stem

    def get_text(self) -> str:
        """Return `data` as text with Unix line endings, or raise CasebookError if it is binary.

        No-break spaces become plain spaces, because they break a command that a user copies.
        """
        text = decode_text(self.data)
        if text.count("\0") > _MAX_STRAY_NULS + len(text) // _CHARS_PER_STRAY_NUL:
            raise CasebookError("holds binary data, not text")
        return strip_control_codes(normalize_newlines(text).replace("\xa0", " "))
