"""Decoding and parsing of reStructuredText, plain text, HTML, notebook and PDF files."""

import io
import json

import pytest
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from indexer.formats import detect_format
from indexer.formats.decoding import decode_text
from indexer.formats.document import Document
from kb.errors import CasebookError

URL = "https://docs.example/page"
RST_TITLE = "Paper jams\n==========\n\nOpen the rear door first.\n\n"


def parse_file(name, content, **options):
    content_bytes = content if isinstance(content, bytes) else content.encode()
    return list(detect_format(name).parse_document(Document(name, content_bytes, URL, **options)))


def get_step_texts(entry):
    return [step.text for step in entry.problems[0].resolution.steps]


def build_pdf(pages, password=None):
    """Return a PDF with one page for each list of lines in `pages`."""
    writer = PdfWriter()
    font_fields = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font_fields.items()})
    for lines in pages:
        page = writer.add_blank_page(600, 800)
        fonts = DictionaryObject({NameObject("/F"): font})
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        stream = DecodedStreamObject()
        text_operators = "".join(f"({line}) Tj T* " for line in lines)
        stream.set_data(f"BT /F 12 Tf 14 TL 50 700 Td {text_operators}ET".encode())
        page.replace_contents(stream)
    if password:
        writer.encrypt(password)
    output = io.BytesIO()
    writer.write(output)
    return output.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_text_is_decoded_in_each_supported_encoding(encoding):
    text = "The café menu doesn’t print its € sign. Set the typeface to “Grotesk Étendu”.\n"
    assert decode_text(text.encode(encoding)) == text


def test_non_ascii_character_at_the_end_of_a_large_file_is_decoded():
    assert decode_text(b"plain words\n" * 100_000 + "café".encode()).endswith("\ncafé")


def test_no_break_spaces_and_ansi_codes_are_normalized():
    page = "# Jams\n\nRun `tarnwick eject` as root.\n"
    assert parse_file("a.md", page.replace(" ", "\xa0").replace("Run", "\x1b[1mRun\x1b[0m")) == parse_file(
        "a.md", page
    )


def test_binary_data_with_a_text_extension_is_rejected():
    with pytest.raises(CasebookError, match="binary"):
        parse_file("a.md", bytes(range(256)) * 4)


def test_unknown_directives_and_roles_keep_their_text():
    body = (
        ".. tab-set::\n\n   .. tab-item:: Linux\n      :sync: x\n\n      See :ref:`the boxes <b>` and "
        ":py:func:`~press.reset`.\n\n.. note:: Wear |kit|.\n\n.. |kit| replace:: gloves\n\n"
        ".. toctree::\n\n   other\n\n.. A comment.\n"
    )
    [entry] = parse_file("a.rst", RST_TITLE + body)
    assert entry.text.split("\n\n")[1:] == [
        "**Linux**",
        "See the boxes and `press.reset`.",
        "**Note:** Wear gloves.",
    ]


def test_code_block_keeps_its_indentation_with_or_without_a_blank_line():
    code = "   if jam:\n       stop()\n"
    for separator in ("\n", "", "   :linenos:\n\n"):
        [entry] = parse_file("a.rst", f"{RST_TITLE}.. code-block:: python\n{separator}{code}")
        assert entry.text.endswith("```python\nif jam:\n    stop()\n```")


def test_text_with_a_docutils_error_is_kept():
    [entry] = parse_file("a.rst", RST_TITLE + "+----+\n| a lost cell |\n+----+\n")
    assert "a lost cell" in entry.text


def test_sphinx_anchor_uses_the_label_of_a_repeated_title():
    def render_problem(title, label):
        return (
            f"{title}\n{'-' * 30}\n\nThe press stops.\n\n{label}Solution\n~~~~~~~~\n\nRestart the press.\n\n"
        )

    page = (
        RST_TITLE + render_problem("2. Tray_1 isn't found", "") + render_problem("No ink", ".. _ink-fix:\n\n")
    )
    _, tray, ink = parse_file("a.rst", page, anchor_style="sphinx")
    assert tray.url == f"{URL}#tray-1-isn-t-found"
    assert tray.problems[0].resolution.steps[0].citation.url == f"{URL}#solution"
    assert ink.problems[0].resolution.steps[0].citation.url == f"{URL}#ink-fix"


def test_recursive_include_is_rejected():
    with pytest.raises(CasebookError, match="include itself"):
        parse_file(
            "a.rst", ".. include:: a.rst\n", included_files={"a.rst": "Again.\n\n.. include:: a.rst\n"}
        )


def test_page_with_too_many_headings_is_rejected():
    with pytest.raises(CasebookError, match="5,000 headings"):
        parse_file("a.rst", "Title\n-----\n\n" * 5001)


def test_oversized_paragraph_is_kept_as_plain_text():
    [entry] = parse_file("a.rst", RST_TITLE + "*log " * 1000)
    assert entry.text.count("*log") == 1000


def test_list_table_of_errors_yields_an_entry_per_row():
    table = (
        ".. list-table::\n   :header-rows: 1\n\n   * - Error\n     - Fix\n"
        "   * - ``tray 2 | empty``\n     - Run::\n\n         tarnwick refill\n"
    )
    _, row = parse_file("a.rst", RST_TITLE + table)
    assert row.problems[0].symptoms == ("tray 2 | empty",)
    assert get_step_texts(row) == ["Run:\n\n```\ntarnwick refill\n```"]


def test_restructuredtext_is_detected_in_a_txt_file():
    [entry] = parse_file("a.txt", RST_TITLE + ".. code:: sh\n\n   tarnwick eject\n")
    assert entry.title == "Paper jams"
    assert "```sh\ntarnwick eject\n```" in entry.text


def test_plain_text_note_is_one_entry_with_its_front_matter_url():
    note = (
        "---\ntitle: Jobs hang\nurl: https://notes.example/7\n---\n\nPROBLEM\nJobs hang in the queue.\n\n"
        "RESOLVING THE PROBLEM\nAs root, run\n\n# tarnwick queue kick\n\nOutput\n------\nkicked\n\n"
        "RELATED INFORMATION\nThe queue guide\n"
    )
    [entry] = parse_file("a.md", note)
    assert (entry.kind, entry.title, entry.url) == ("doc", "Jobs hang", "https://notes.example/7")
    assert get_step_texts(entry) == ["As root, run", "# tarnwick queue kick", "Output\n------\nkicked"]


def test_html_navigation_is_removed_and_anchors_are_kept():
    page = """<title>Manual</title><nav><h2>Menu</h2><a href="/">Home of all our manuals</a></nav>
    <main><section id="jam"><h1>Paper jam<a class="headerlink">¶</a></h1><script>track()</script>
    <pre>JamError: sheet &lt;3&gt; is stuck</pre><h2 id="fix">Solution</h2>
    <ol><li>Run <code>tarnwick  eject</code>.<li>Read <a href="door">this</a>.</ol></section></main>
    <footer>All rights are reserved here</footer>"""
    [entry] = parse_file("a.html", page)
    assert (entry.title, entry.url) == ("Paper jam", f"{URL}#jam")
    assert entry.problems[0].symptoms == ("JamError: sheet <3> is stuck",)
    assert get_step_texts(entry) == ["Run `tarnwick  eject`.", "Read [this](https://docs.example/door)."]
    assert "track" not in entry.text


def test_html_over_the_nesting_limit_is_rejected():
    with pytest.raises(CasebookError, match="nested"):
        parse_file("a.html", "<div>" * 100_000)


def test_notebook_yields_its_markdown_code_and_errors():
    error = {"output_type": "error", "ename": "JamError", "evalue": "sheet is stuck"}
    cells = [
        {"cell_type": "markdown", "source": ["# Printing errors\n", "Thick card does this."]},
        {"cell_type": "code", "source": "# a comment\npress.run()", "outputs": [error]},
    ]
    [entry] = parse_file("a.ipynb", json.dumps({"cells": cells}))
    assert "```python\n# a comment\npress.run()\n```" in entry.text
    assert entry.problems[0].symptoms == ("JamError: sheet is stuck",)


def test_single_nul_is_removed_but_binary_data_is_rejected():
    assert parse_file("a.rst", RST_TITLE.replace("first", "first\0")) == parse_file("a.rst", RST_TITLE)
    with pytest.raises(CasebookError, match="binary"):
        parse_file("a.txt", b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x03\0>\0\x01\0\0\0")


def test_pdf_is_cited_by_page():
    problem_lines = ["The log says", "JamError: sheet is stuck in the fuser", "Solution: Open the rear door."]
    _, entry = parse_file("guide.pdf", build_pdf([["Welcome to your new press."], problem_lines]))
    assert (entry.title, entry.url) == ("guide, page 2", f"{URL}#page=2")
    assert entry.problems[0].symptoms == ("JamError: sheet is stuck in the fuser",)
    assert get_step_texts(entry) == ["Open the rear door."]


def test_unreadable_pdf_error_states_the_cause():
    with pytest.raises(CasebookError, match="OCR"):
        parse_file("a.pdf", build_pdf([[]]))
    with pytest.raises(CasebookError, match="password"):
        parse_file("a.pdf", build_pdf([["Hidden"]], password="x"))
