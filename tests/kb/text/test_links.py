import pytest

from kb.text.links import canonicalize_url, find_referenced_urls

ISSUE_URL = "https://github.com/acme/tool/issues/7"
TICKET_URL = "https://jira.example/browse/OPS-7"


def test_issue_numbers_repository_references_and_urls_are_resolved_and_deduplicated():
    text = "See #12, acme/lib#3, (https://github.com/acme/tool/pull/12/files#r1) and PR#14. Not #7."
    assert find_referenced_urls(text, ISSUE_URL) == (
        "https://github.com/acme/tool/issues/12",
        "https://github.com/acme/lib/issues/3",
        "https://github.com/acme/tool/issues/14",
    )


@pytest.mark.parametrize(
    "text",
    [
        "```\nsee #12\n```",
        "`#12`",
        "#3  0x00007f3a in main ()",
        "#2 main () at a.c:4",
        "#7 [build 2/5] RUN make",
        "Linux 5.4.0 #34 SMP",
        "as in step #2",
        "&#39;",
        "https://docs.example/page#12",
        "OPS-3",
    ],
)
def test_code_stack_frames_and_other_numbers_are_not_references(text):
    assert find_referenced_urls(text, ISSUE_URL) == ()


def test_link_target_takes_precedence_over_link_text():
    assert find_referenced_urls("[#5](https://github.com/acme/lib/issues/5)", ISSUE_URL) == (
        "https://github.com/acme/lib/issues/5",
    )


def test_only_jira_keys_of_the_same_project_are_references():
    assert find_referenced_urls("OPS-3, DEVOPS-4, UTF-8, OPS-7, #2", TICKET_URL) == (
        "https://jira.example/browse/OPS-3",
    )


def test_reference_resolves_to_the_enterprise_host_of_its_thread():
    assert find_referenced_urls("#2", "https://git.example/a/b/issues/1") == (
        "https://git.example/a/b/issues/2",
    )


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://github.com/acme/tool/pull/7/#issuecomment-1", ISSUE_URL),
        (f"{TICKET_URL}?focusedCommentId=4#comment-4", TICKET_URL),
        ("https://docs.example/page/#part", "https://docs.example/page"),
    ],
)
def test_url_variants_have_one_canonical_form(url, expected):
    assert canonicalize_url(url) == expected
