"""Text preparation that queries and threads share, so that their vectors are comparable."""

import re

# A post is cut to this length before its code and markup are removed.
MAX_POST_CHARS = 8000
# A static model's vector is a mean over tokens, so a title is repeated to give it more weight.
TITLE_REPEAT_COUNT = 3

_NON_PROSE_PATTERN = re.compile(
    r"^ *```.*?(?:^ *```|\Z)|^(?:#+ |    |\t)[^\n]*|https?://\S+|<[^<>\n]{1,200}>", re.M | re.S
)


def remove_non_prose(text: str) -> str:
    """Return the Markdown `text` without its code blocks, headings, URLs and HTML tags."""
    return _NON_PROSE_PATTERN.sub(" ", text)
