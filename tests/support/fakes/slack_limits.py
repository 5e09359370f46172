"""Checks of a Slack message or modal: size limits, mentions and disguised links."""

import json
import re
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]

# The size of the smallest `blocks` value that Slack has been reported to reject.
MAX_BLOCKS_CHARS = 11_340


def find_limit_violations(body: Json) -> list[str]:
    """Return "name: size" for each Slack limit that `body`, a message or a modal, violates."""
    is_modal = body.get("type") == "modal"
    blocks = body.get("blocks", [])
    bounds = [("blocks", len(blocks), 0, 100 if is_modal else 50)]
    if is_modal:
        bounds += [(name, _count_utf16_units(body[name]["text"]), 1, 24) for name in ("title", "submit")]
        bounds.append(("private_metadata", _count_utf16_units(body.get("private_metadata", "")), 0, 3000))
    else:
        bounds.append(("text", _count_utf16_units(body.get("text", "")), 1, 4000))
        bounds.append(
            (
                "size of blocks",
                _count_utf16_units(json.dumps(blocks, ensure_ascii=False)),
                0,
                MAX_BLOCKS_CHARS,
            )
        )
    bounds += [bound for element in iter_objects(blocks) for bound in _iter_bounds(element)]
    return [f"{name}: {size}" for name, size, minimum, maximum in bounds if not minimum <= size <= maximum]


def find_mentions(body: Json) -> list[str]:
    """Return the mentions in `body`, and the texts in which Slack would parse mentions automatically."""
    auto_parsed_texts = [
        element["text"]
        for element in _find_mrkdwn_objects(body)
        if not element.get("verbatim") and "@" in element["text"]
    ]
    if body.get("link_names") or body.get("parse") == "full":
        auto_parsed_texts.append(body["text"])
    return [reference for reference in _find_references(body) if reference[:1] in "@!#"] + auto_parsed_texts


def find_disguised_links(body: Json) -> list[str]:
    """Return the links in `body` whose target is hidden by a label or by userinfo."""
    return [
        reference
        for reference in _find_references(body)
        if "|" in reference or re.match(r"\w+://[^/?#]*@", reference)
    ]


def find_links(body: Json) -> list[str]:
    """Return the HTTP and HTTPS links in `body`, in order."""
    return [
        reference.replace("&amp;", "&")
        for reference in _find_references(body)
        if reference.startswith("http")
    ]


def get_visible_text(body: Json) -> str:
    """Return the text of the blocks of `body`, with HTML entities decoded."""
    text = "\n".join(
        element["text"] for element in iter_objects(body["blocks"]) if isinstance(element.get("text"), str)
    )
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def iter_objects(value: Any) -> Iterator[Json]:
    """Yield every JSON object in `value`, depth first."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from iter_objects(item)


def _iter_bounds(element: Json) -> Iterator[tuple[str, int, int, int]]:
    """Yield (name, size, minimum, maximum) for each limit that applies to `element`."""
    for name in ("block_id", "action_id"):
        yield name, _count_utf16_units(element.get(name, "")), 0, 255
    match element.get("type"):
        case "mrkdwn" | "plain_text":
            yield "text object", _count_utf16_units(element["text"]), 1, 3000
        case "header":
            yield "header", _count_utf16_units(element["text"]["text"]), 1, 150
        case "section":
            yield "fields", len(element.get("fields", ())), 0, 10
            yield from (
                ("field", _count_utf16_units(field["text"]), 1, 2000) for field in element.get("fields", ())
            )
        case "context":
            yield "context elements", len(element["elements"]), 1, 10
        case "actions":
            action_ids = [child["action_id"] for child in element["elements"]]
            yield "actions", len(action_ids), 1, 25
            yield "repeated action ids", len(action_ids) - len(set(action_ids)), 0, 0
        case "button":
            yield "button text", _count_utf16_units(element["text"]["text"]), 1, 75
            yield "button value", _count_utf16_units(element.get("value", "-")), 1, 2000
            yield "button url", _count_utf16_units(element.get("url", "")), 0, 3000
            yield (
                "confirmation",
                _count_utf16_units(element.get("confirm", {}).get("text", {}).get("text", "")),
                0,
                300,
            )
        case "plain_text_input":
            yield "input", element.get("max_length", 1), 1, 3000
        case "file_input":
            yield "files", element.get("max_files", 1), 1, 10
        case None | "divider" | "input":
            pass
        case unknown_type:
            yield f"unknown type {unknown_type}", 1, 0, 0


def _find_mrkdwn_objects(body: Json) -> list[Json]:
    return [element for element in iter_objects(body.get("blocks")) if element.get("type") == "mrkdwn"]


def _find_references(body: Json) -> list[str]:
    """Return the contents of each <...> sequence in `body`, which is a link or a mention."""
    texts = [body.get("text", ""), *(element["text"] for element in _find_mrkdwn_objects(body))]
    return [reference for text in texts for reference in re.findall("<([^<>]*)>", text)]


def _count_utf16_units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
