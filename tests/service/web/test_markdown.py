"""Rendering of untrusted Markdown as HTML."""

import re

import pytest

from service.web.markdown import render_markdown


@pytest.mark.parametrize(
    ("markdown", "expected_links"),
    [
        ("[a](JaVaScRiPt:1) [b](data:text/html,x) [c](mailto:a@b.example) ftp://files.example/x", []),
        ("[a](java&#x09;script:1) ![b](data:image/png;base64,AA) [c](http:)", []),
        ("see setup.py and https://a.example/x.", ["https://a.example/x"]),
        ("[next](../b.html#c)", ["https://docs.example/b.html#c"]),
        ("[![badge](https://a.example/b.svg)](https://a.example/ci)", ["https://a.example/ci"]),
    ],
)
def test_only_http_urls_become_links(markdown, expected_links):
    base_url = "https://docs.example/guide/a.html" if "../" in markdown else "file:///notes/a.md"
    html = render_markdown(markdown, base_url)
    assert re.findall(r'(?:href|src)="([^"]*)"', html) == expected_links
    assert html.count("<a ") == html.count("</a>")
