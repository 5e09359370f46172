"""The docs list every command and setting, and their relative links resolve."""

import re
from collections import Counter
from functools import cache
from importlib import import_module
from pathlib import Path
from urllib.parse import unquote, urlsplit

import click
from markdown_it import MarkdownIt

from indexer.settings import Settings
from service.cli.main import main

REPOSITORY_ROOT = Path(__file__).parents[2]
DOCS_DIRECTORY = REPOSITORY_ROOT / "docs"
MARKDOWN_PARSER = MarkdownIt("commonmark").enable("table")


def read_documented_names(section_title):
    """Return the code spans in the first column of the tables under `section_title` in docs/commands.md."""
    page = (DOCS_DIRECTORY / "commands.md").read_text(encoding="utf-8")
    section = page.partition(f"## {section_title}")[2].partition("\n## ")[0]
    first_cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    return {name for cell in first_cells for name in re.findall("`(.+?)`", cell)}


def collect_field_names(settings_class):
    """Return the field names of `settings_class` and of all its imported subclasses."""
    field_names = set(settings_class.model_fields)
    for subclass in settings_class.__subclasses__():
        field_names |= collect_field_names(subclass)
    return field_names


@cache
def parse_page(page_path):
    return MARKDOWN_PARSER.parse(page_path.read_text(encoding="utf-8"))


def find_relative_links(page_path):
    """Return the targets of the links and images in `page_path` that have no scheme or host."""
    targets = []
    for block in parse_page(page_path):
        for token in block.children or ():
            if token.type == "link_open":
                targets.append(token.attrs["href"])
            elif token.type == "image":
                targets.append(token.attrs["src"])
    return [target for target in targets if not urlsplit(target).scheme and not urlsplit(target).netloc]


def find_heading_anchors(page_path):
    """Return the anchors that GitHub generates for the headings in `page_path`."""
    tokens = parse_page(page_path)
    slug_counts = Counter()
    anchors = set()
    for index, token in enumerate(tokens):
        if token.type != "heading_open":
            continue
        title = "".join(child.content for child in tokens[index + 1].children)
        slug = re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
        anchors.add(f"{slug}-{slug_counts[slug]}" if slug_counts[slug] else slug)
        slug_counts[slug] += 1
    return anchors


def is_link_valid(page_path, link):
    """Return whether `link` in `page_path` names an existing file and, in a Markdown file, a heading."""
    url = urlsplit(link)
    target_path = page_path.parent / unquote(url.path) if url.path else page_path
    if not target_path.exists():
        return False
    if url.fragment and target_path.suffix == ".md":
        return unquote(url.fragment) in find_heading_anchors(target_path)
    return True


def test_documented_commands_match_the_command_line():
    assert read_documented_names("Commands") == set(main.list_commands(click.Context(main)))


def test_documented_settings_match_the_source_code():
    setting_names = set()
    for package in ("kb", "indexer", "service"):
        for path in (REPOSITORY_ROOT / package).rglob("*.py"):
            source_code = path.read_text(encoding="utf-8")
            setting_names.update(re.findall(r"\bCASEBOOK_[A-Z_]*[A-Z]\b", source_code))
            if "Settings):" in source_code:
                # Importing the module registers its subclass of Settings.
                import_module(".".join(path.relative_to(REPOSITORY_ROOT).with_suffix("").parts))
    setting_names.update(f"CASEBOOK_{name.upper()}" for name in collect_field_names(Settings))
    assert read_documented_names("Settings") == setting_names


def test_relative_links_in_the_readme_and_docs_resolve():
    page_paths = [REPOSITORY_ROOT / "README.md", *sorted(DOCS_DIRECTORY.rglob("*.md"))]
    links = [(page_path, link) for page_path in page_paths for link in find_relative_links(page_path)]
    assert links, "Found no relative links in README.md or docs/"
    broken_links = [
        f"{page_path.relative_to(REPOSITORY_ROOT)}: {link}"
        for page_path, link in links
        if not is_link_valid(page_path, link)
    ]
    assert not broken_links, "Broken links:\n" + "\n".join(broken_links)


def test_link_check_detects_missing_files_and_headings(tmp_path):
    (tmp_path / "other.md").write_text("# The `ask` command\n## Limits\n## Limits\n```\n# Comment\n```\n")
    valid_links = ["other.md", "other.md#the-ask-command", "other.md#limits-1", "#title"]
    broken_links = ["missing.md", "other.md#limits-2", "other.md#comment", "#limits"]
    page_path = tmp_path / "page.md"
    page_path.write_text(
        "# Title\n[external](https://docs.example/page.md) `[code](code.md)` ![image](missing.png)\n"
        + "\n".join(f"[text]({link})" for link in valid_links + broken_links)
    )
    results = {link: is_link_valid(page_path, link) for link in find_relative_links(page_path)}
    assert results == dict.fromkeys(valid_links, True) | dict.fromkeys(["missing.png", *broken_links], False)
