"""Convert a manual page to entries, merging each section with its symptom, cause and remedy subsections."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

from kb.entries import Citation, Entry, Release
from kb.manuals.error_tables import expand_error_tables
from kb.manuals.passages import PassageRole, classify_label, iter_block_spans
from kb.manuals.problems import extract_problems
from kb.manuals.release_notes import attach_release, is_changelog, parse_release_date, parse_release_heading
from kb.manuals.samples import ERROR_ID_PATTERN
from kb.manuals.section_tree import ManualPage, SectionNode

MAX_SECTION_CHARS = 8_000
# A note with no headings can only be cited as a whole, so it is split only if it is unusually long.
MAX_NOTE_CHARS = 100_000
# Chunk sizes relative to the limit: a chunk ends between blocks once it reaches the minimum, and inside a
# block only if it would exceed the maximum.
_MIN_CHUNK_RATIO = 0.25
_MAX_CHUNK_RATIO = 2
_MAX_SLUG_CHARS = 100
_MIN_ENTRY_WORDS = 4
_MAX_WORD_COUNT_CHARS = 2_000
_MIN_SUBHEADING_LEVEL = 2
_MAX_SUBHEADING_LEVEL = 6
_MIN_GROUPED_RELEASES = 2
_NODE_SEPARATOR = "\n\n"
_LINK_ONLY_LINE_PATTERN = re.compile(
    r"^[ \t]*(?:[-*+] +|\d+\. +)?(?:!?\[[^\n\]]*\]\([^\n)]*\)[ .]*)+$", re.MULTILINE
)
_TABLE_OF_CONTENTS_PATTERN = re.compile(
    r"(?:table of )?contents|on this page|in this (?:article|section)", re.IGNORECASE
)
_KNOWN_ISSUES_PATTERN = re.compile(r"known (?:issues|problems|bugs)", re.IGNORECASE)
# These generic headings count as a symptom only if a sibling heading is a remedy.
_DESCRIPTION_HEADING_PATTERN = re.compile(
    r"(?:description|background|summary|overview|details):?", re.IGNORECASE
)
_PROBLEM_ROLES: tuple[PassageRole, ...] = ("symptom", "cause", "remedy")


@dataclass(slots=True)
class _MergedSection:
    """The `head` node that gives an entry its title, and the `members` whose text is appended to it."""

    head: SectionNode
    breadcrumbs: tuple[str, ...]
    members: list[SectionNode] = field(default_factory=list)
    release: Release | None = None


@dataclass(frozen=True, slots=True)
class _Chunk:
    """The text of one entry, with the nodes that it overlaps and the offset at which each starts."""

    text: str
    nodes: list[SectionNode]
    # The first offset is negative if the chunk starts inside a node.
    node_offsets: list[int]

    def get_node_at(self, offset: int) -> SectionNode:
        """Return the node that contains `offset` in the chunk's text."""
        return self.nodes[bisect_right(self.node_offsets, offset) - 1]


def parse_manual_page(page: ManualPage) -> list[Entry]:
    """Return the entries of `page` in document order, skipping stubs and tables of contents."""
    detect_releases = is_changelog(page.path, page.root.title)
    for node in list(page.root.iter_subtree()):
        expand_error_tables(node)
    max_chars = MAX_SECTION_CHARS if page.root.children else MAX_NOTE_CHARS
    entries = []
    slug_counts: Counter[str] = Counter()
    for section in _merge_sections(page.root, (), detect_releases):
        # Keys use the title, because generated anchors such as `id3` change when the page is edited.
        slug = "-".join(re.findall(r"\w+", section.head.title.lower()))[:_MAX_SLUG_CHARS]
        for chunk in _split_section(section, max_chars):
            slug_counts[slug] += 1
            key = f"{page.path}#{slug}"
            if slug_counts[slug] > 1:
                key += f"~{slug_counts[slug]}"
            entry = _build_entry(key, page, section, chunk)
            if _has_content(entry):
                entries.append(entry)
    return entries


def _merge_sections(
    node: SectionNode, breadcrumbs: tuple[str, ...], detect_releases: bool
) -> Iterator[_MergedSection]:
    """Partition the subtree of `node` into sections that each describe one subject, problem or release.

    `breadcrumbs` are the titles of the ancestors of `node`. If `detect_releases` is true, a heading that
    names a version starts a release.
    """
    child_breadcrumbs = (*breadcrumbs, node.title)
    if detect_releases and (release := _find_release(node, breadcrumbs)):
        descendants = _flatten_subtrees(node.children)
        known_issues = [child for child in descendants if _KNOWN_ISSUES_PATTERN.match(child.title)]
        known_issue_ids = {id(member) for member in _flatten_subtrees(known_issues)}
        members = [member for member in descendants if id(member) not in known_issue_ids]
        yield _MergedSection(node, breadcrumbs, members, release)
        for child in known_issues:
            yield from _merge_sections(child, child_breadcrumbs, detect_releases=False)
        return
    # Every subsection under an error id describes that error.
    is_single_error = ERROR_ID_PATTERN.fullmatch(node.title) and not any(
        ERROR_ID_PATTERN.match(child.title) for child in node.children
    )
    merged_children, *other_groups = [node.children] if is_single_error else _group_children(node)
    yield _MergedSection(node, breadcrumbs, _flatten_subtrees(merged_children))
    for head, *siblings in other_groups:
        if siblings or _classify_node(head):
            yield _MergedSection(head, child_breadcrumbs, _flatten_subtrees([*head.children, *siblings]))
        else:
            yield from _merge_sections(head, child_breadcrumbs, detect_releases)


def _flatten_subtrees(nodes: list[SectionNode]) -> list[SectionNode]:
    """Return `nodes` and their descendants in document order."""
    return [member for node in nodes for member in node.iter_subtree()]


def _find_release(node: SectionNode, breadcrumbs: tuple[str, ...]) -> Release | None:
    """Return the release that the title of `node` names, or None. `breadcrumbs` supply the page title."""
    # A heading such as `Tool 2.1 release notes` only groups releases if most of its children are releases.
    release_count = sum(1 for child in node.children if parse_release_heading(child.title))
    if release_count >= _MIN_GROUPED_RELEASES and release_count > len(node.children) / 2:
        return None
    return parse_release_heading(node.title, breadcrumbs[0] if breadcrumbs else "")


def _group_children(node: SectionNode) -> list[list[SectionNode]]:
    """Group the children of `node` by entry. The first group, possibly empty, is merged into `node`."""
    groups: list[list[SectionNode]] = [[]]
    # The index of the group that has a symptom or cause but no remedy yet.
    pending_index: int | None = None
    follows_remedy = False
    has_remedy = any(_classify_node(child) == "remedy" for child in node.children)
    for child in node.children:
        is_description = has_remedy and _DESCRIPTION_HEADING_PATTERN.fullmatch(child.title)
        role = "symptom" if is_description else _classify_node(child)
        if role not in _PROBLEM_ROLES:
            groups.append([child])
            follows_remedy = False
            if child.children:
                pending_index = None
            continue
        follows_subtree = len(groups) > 1 and bool(groups[-1][-1].children)
        if pending_index is not None and role != "symptom":
            # In `Symptom, Example, Solution`, the section in between belongs to the same problem.
            groups[pending_index] += [member for group in groups[pending_index + 1 :] for member in group]
            del groups[pending_index + 1 :]
        elif (role == "symptom" and follows_remedy) or (follows_subtree and not follows_remedy):
            groups.append([])
        groups[-1].append(child)
        follows_remedy = role == "remedy"
        pending_index = None if follows_remedy else len(groups) - 1
    return groups


def _classify_node(node: SectionNode) -> PassageRole | None:
    """Return the role of the title of `node`, or None if `node` is a chapter that contains several problems.

    Examples of chapters are `Errors` above a list of errors, and `Solutions` above complete problems.
    """
    role = classify_label(node.title)
    if role == "symptom" and any(not classify_label(child.title) for child in node.children):
        return None
    grandchildren = (grandchild for child in node.children for grandchild in child.children)
    if role and any(classify_label(grandchild.title) for grandchild in grandchildren):
        return None
    return role


def _split_section(section: _MergedSection, max_chars: int) -> Iterator[_Chunk]:
    """Render `section` as Markdown, and yield it in chunks of about `max_chars` or fewer."""
    nodes = [section.head, *section.members]
    node_texts = [section.head.text, *map(_format_subsection, section.members)]
    text = _NODE_SEPARATOR.join(node_texts)
    node_lengths = (len(node_text) + len(_NODE_SEPARATOR) for node_text in node_texts[:-1])
    node_offsets = list(accumulate(node_lengths, initial=0))
    # Keep sample output in the same entry as its remedy, even if the sample is long.
    if any(classify_label(node.title) == "remedy" for node in section.members) and not section.release:
        max_chars = MAX_NOTE_CHARS
    for start, end in pairwise([*_find_chunk_offsets(text, max_chars), len(text)]):
        chunk_text = text[start:end].lstrip("\n")
        chunk_start = end - len(chunk_text)
        indexes = range(bisect_right(node_offsets, chunk_start) - 1, bisect_right(node_offsets, end))
        yield _Chunk(
            text=chunk_text.rstrip(),
            nodes=[nodes[index] for index in indexes],
            node_offsets=[node_offsets[index] - chunk_start for index in indexes],
        )


def _format_subsection(node: SectionNode) -> str:
    """Return the title of `node` as a Markdown subheading, followed by its text."""
    level = min(max(node.level, _MIN_SUBHEADING_LEVEL), _MAX_SUBHEADING_LEVEL)
    return f"{'#' * level} {node.title}\n\n{node.text}".rstrip()


def _find_chunk_offsets(text: str, max_chars: int) -> list[int]:
    """Return the start offsets of the chunks of `text`, aiming for at most `max_chars` in each.

    A code block is never split or separated from the preceding text, nor a heading from the following text.
    """
    offsets = [0]
    if len(text) <= max_chars:
        return offsets
    follows_heading = False
    for start, end, form in iter_block_spans(text):
        if form != "code":
            exceeds_limit = end - offsets[-1] > max_chars
            reaches_minimum = start - offsets[-1] > _MIN_CHUNK_RATIO * max_chars
            if exceeds_limit and reaches_minimum and not follows_heading:
                offsets.append(start)
            # A long table, or text with no blank line, is split between lines.
            while end - offsets[-1] > _MAX_CHUNK_RATIO * max_chars:
                if "```" in text[start : start + max_chars]:
                    break
                limit = offsets[-1] + max_chars
                newline_offset = text.rfind("\n", offsets[-1], limit)
                offsets.append(newline_offset + 1 if newline_offset >= 0 else limit)
        follows_heading = text.startswith("#", start)
    return offsets


def _build_entry(key: str, page: ManualPage, section: _MergedSection, chunk: _Chunk) -> Entry:
    """Build the entry with `key` for one `chunk` of `section`, and extract its problems."""
    title = section.head.title
    date = parse_release_date(title) if section.release else None

    def build_citation(offset: int) -> Citation:
        """Cite the subsection that contains `offset`, or the whole section if that has no anchor."""
        node = chunk.get_node_at(offset)
        return Citation(page.get_section_url(node if node.anchor else section.head), date=date)

    context = " ".join((page.path, *section.breadcrumbs))
    problems = extract_problems(title, chunk.text, context, build_citation)
    url = page.get_section_url(section.head)
    entry = Entry(key, "doc", title, url, chunk.text, problems=problems, trail=section.breadcrumbs)
    return attach_release(entry, section.release, date, page.repository_url) if section.release else entry


def _has_content(entry: Entry) -> bool:
    """Return whether `entry` is more than a stub or a table of contents."""
    if entry.links or any(problem.symptoms for problem in entry.problems):
        return True
    prose = _LINK_ONLY_LINE_PATTERN.sub("", entry.text)[:_MAX_WORD_COUNT_CHARS]
    word_count = len(re.findall(r"[\u3040-\u9fff]|\w+", prose))
    min_words = 1 if "`" in entry.text else _MIN_ENTRY_WORDS
    return word_count >= min_words and not _TABLE_OF_CONTENTS_PATTERN.fullmatch(entry.title)
