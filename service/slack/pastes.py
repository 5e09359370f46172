"""Recover the original text of a paste from a Slack message and its attached files."""

import re
from collections.abc import Iterator, Sequence

from indexer.formats.decoding import decode_text
from indexer.formats.slack.markup import convert_slack_to_markdown
from kb.errors import CasebookError
from kb.paste import MAX_PASTE_BYTES
from service.slack.api import SlackApi
from service.slack.blocks import Json

# Matches only Slack's control sequences and entities. A slash command's text may arrive unescaped, and
# other text in angle brackets, such as `<module>`, must be preserved.
_SLACK_MARKUP_PATTERN = re.compile(
    r"<(?:[@#][A-Z]|![a-z]|https?://|mailto:|tel:)[^<>\n]{1,2000}+>|&(?:lt|gt|amp);"
)
_LEADING_MENTIONS_PATTERN = re.compile(r"^(?:\s*<(?:@[A-Z]|![a-z])[^<>\n]{1,100}+>[:,]?)+")
_SMART_QUOTE_TRANSLATION = str.maketrans("“”‘’", "\"\"''")
# Autocorrection replaces the two hyphens of a command-line option with an em dash.
_OPTION_EM_DASH_PATTERN = re.compile(r"(?<!\S)—(?=[a-z])")
_TEXT_MIME_TYPE_PATTERN = re.compile(r"text/|application/(?:octet-stream|json|xml|x-ndjson|x-yaml)")


def decode_message_text(text: str) -> str:
    """Return `text` without Slack's escaping, link markup, smart punctuation and leading mentions."""
    text = _LEADING_MENTIONS_PATTERN.sub("", text)
    text = _SLACK_MARKUP_PATTERN.sub(_decode_markup, text)
    text = text.translate(_SMART_QUOTE_TRANSLATION)
    return _OPTION_EM_DASH_PATTERN.sub("--", text).strip()


def extract_message_text(message: Json) -> str:
    """Return the decoded text of `message`, including its attachments and blocks, where alerts put theirs."""
    # An attachment with `from_url` is a link preview.
    attachments = [
        attachment for attachment in message.get("attachments", ()) if "from_url" not in attachment
    ]
    texts = [message.get("text")]
    for container in (message, *attachments):
        texts.append(container.get("text") or container.get("fallback"))
        texts.extend(_iter_section_texts(container))
    unique_texts = dict.fromkeys(text for text in texts if text)
    return decode_message_text("\n".join(unique_texts))


def build_paste(text: str, files: Sequence[Json], api: SlackApi) -> str:
    """Return the contents of `files` followed by `text`, an order that preserves the log's line numbers."""
    paste = "\n".join(filter(None, [*download_logs(files, api), text]))
    if files and not paste:
        raise CasebookError("I read only text. Paste the error, or attach the log as a text file.")
    return paste


def download_logs(files: Sequence[Json], api: SlackApi) -> Iterator[str]:
    """Yield the content of each text file in `files`. Raise CasebookError above MAX_PASTE_BYTES in total."""
    remaining_bytes = MAX_PASTE_BYTES
    for file in files:
        # In a channel that is shared with another organisation, an event contains only the file's ID.
        if file.get("file_access") == "check_file_info":
            file = api.call_read_method("files.info", file=file["id"])["file"]
        if not _TEXT_MIME_TYPE_PATTERN.match(file.get("mimetype", "")) or file.get("is_external"):
            continue
        _validate_log_size(file.get("size", 0), remaining_bytes)
        content = api.download_file(file, remaining_bytes)
        _validate_log_size(len(content), remaining_bytes)
        remaining_bytes -= len(content)
        yield decode_text(content)


def _validate_log_size(size_bytes: int, remaining_bytes: int) -> None:
    if size_bytes > remaining_bytes:
        raise CasebookError(f"The log is over {MAX_PASTE_BYTES >> 20} MiB. Send the part around the failure.")


def _decode_markup(match: re.Match[str]) -> str:
    # Inside a code span, the converter replaces a link with the text that the user typed.
    code_span = convert_slack_to_markdown(f"`{match[0]}`", {})
    return code_span[1:-1]


def _iter_section_texts(container: Json) -> Iterator[str]:
    """Yield the text and fields of each section block in `container`, which is a message or an attachment."""
    for block in container.get("blocks", ()):
        if block.get("type") == "section":
            for text_object in (block.get("text"), *block.get("fields", ())):
                if text_object:
                    yield text_object["text"]
