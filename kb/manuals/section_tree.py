"""Represent a manual page as a tree of sections, independent of its source format."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field


@dataclass(slots=True)
class SectionNode:
    """A plain-text heading and the Markdown under it. Level 0 is the text before the first heading."""

    level: int
    title: str
    # The heading's URL fragment, or "" if it has none.
    anchor: str
    text: str
    children: list[SectionNode] = field(default_factory=list)

    def iter_subtree(self) -> Iterator[SectionNode]:
        """Yield this node and its descendants in document order."""
        yield self
        for child in self.children:
            yield from child.iter_subtree()


@dataclass(frozen=True, slots=True)
class ManualPage:
    """A manual page and its section tree."""

    # The page's path within its source.
    path: str
    url: str
    root: SectionNode
    # The repository against which a reference such as `#123` is resolved.
    repository_url: str | None = None

    def get_section_url(self, node: SectionNode) -> str:
        """Return the page's URL with the anchor of `node` as its fragment, if `node` has one."""
        return f"{self.url.partition('#')[0]}#{node.anchor}" if node.anchor else self.url


def build_section_tree(nodes: Iterable[SectionNode], title: str, fallback_title: str) -> SectionNode:
    """Nest `nodes`, given in document order, by heading level, and return the root.

    `title` is the title in the page's metadata. If it is empty and no heading encloses the whole page, the
    root gets `fallback_title`.
    """
    root = SectionNode(0, title or fallback_title, "", "")
    ancestors = [root]
    for node in nodes:
        if not node.level:
            root.text = node.text
            continue
        while ancestors[-1].level >= node.level:
            ancestors.pop()
        ancestors[-1].children.append(node)
        ancestors.append(node)
    if len(root.children) != 1 or (title and root.children[0].level > 1):
        return root
    # A heading that encloses the whole page is its title. Any text before it is a banner or a note.
    title_node = root.children[0]
    title_node.text = f"{root.text}\n\n{title_node.text}".strip("\n")
    return title_node
