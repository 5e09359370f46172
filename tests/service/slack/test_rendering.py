"""Rendering of answers as Slack messages."""

import random
from dataclasses import replace

import pytest

from kb.entries import Citation, Quote, Remedy, Resolution, Step
from service.models.answer import Answer, Error, ErrorLine, Failure, Match, Notice
from service.slack.rendering import TRUNCATION_MESSAGE, render_answer
from tests.support.fakes.slack_limits import (
    find_disguised_links,
    find_limit_violations,
    find_links,
    find_mentions,
    get_visible_text,
)

THREAD_URL = "https://tracker.example/issues/7"
CITATION = Citation(f"{THREAD_URL}#comment-2", "maintainer-a", "maintainer", "2024-01-19")
EDGE_CASE_FRAGMENTS = (
    *(
        "<!channel>",
        "<!here|here>",
        "<@U123>",
        "<!subteam^S1|@oncall>",
        "@everyone",
        "<#C1>",
        "&lt;!here&gt;",
    ),
    *("<https://evil.example|https://bank.example>", "[https://bank.example](https://evil.example)"),
    *(
        "https://bank.example@evil.example/",
        "https://evil.example/a|b>",
        "[a](https://evil.example/><!here>)",
    ),
    *(
        "```",
        "\n```sh\n",
        "\n~~~\n",
        "`",
        "**",
        "\n\n    ",
        "\n- ",
        "\n> ",
        "\r\n",
        "\n",
        "\x1b[31m",
        "\ud83d",
    ),
    *("&" * 900, "<" * 900, "😀" * 900, "x" * 4000, "word " * 900, "line\n" * 400, '"\\' * 700, "错误" * 300),
    *("Clear the cache.", "pip install widget>=2", "https://docs.example/fix?a=1&b=2", " ", ""),
)


def build_answer(*steps, did_not_work=(), verdict="known"):
    """Return an answer with one match, whose confirmed fix is `steps`."""
    resolution = Resolution("confirmed", steps, (), did_not_work)
    match = Match("1", "thread", "tracker", "Widget fails", THREAD_URL, 0.9, (), None, resolution, (), ())
    return Answer(verdict, 0.9, Error((), {}), None, (match,), id="answer")


class RandomAnswerGenerator:
    """Generates answers whose texts and URLs are made of EDGE_CASE_FRAGMENTS, reproducibly from `seed`."""

    def __init__(self, seed):
        self._random = random.Random(seed)

    def generate_answer(self):
        return Answer(
            *self._generate_failure_fields(),
            id="answer",
            other_failures=self._generate_items(lambda: Failure(*self._generate_failure_fields()), 0, 0, 4),
            reply=self._choose_value(None, f"Noted. {self._generate_text()}"),
            notices=self._generate_items(lambda: Notice(1, self._generate_text(), ""), 0, 0, 3),
        )

    def _choose_value(self, *values):
        return self._random.choice(values)

    def _generate_items(self, generate_item, *counts):
        """Return a tuple of results of `generate_item`, whose length is one of `counts`."""
        return tuple(generate_item() for _ in range(self._choose_value(*counts)))

    def _generate_text(self):
        return " ".join(self._random.choices(EDGE_CASE_FRAGMENTS, k=self._choose_value(1, 1, 2, 4, 12)))

    def _generate_url(self):
        invalid_urls = ("", "file:///notes/a b.md", THREAD_URL + self._generate_text(), self._generate_text())
        return self._choose_value(THREAD_URL, THREAD_URL, *invalid_urls)

    def _generate_citation(self):
        citation = Citation(self._generate_url(), self._generate_text(), "reporter", "2024-01-19")
        return self._choose_value(CITATION, citation)

    def _generate_step(self):
        text = self._choose_value(self._generate_text(), "Go.")
        return Step(text, self._generate_citation(), self._choose_value(None, None, self._generate_text()))

    def _generate_quote(self):
        return Quote(self._generate_text(), self._generate_citation())

    def _generate_match(self):
        alternatives = self._generate_items(lambda: Remedy("proposed", (self._generate_step(),)), 0, 2)
        steps = self._generate_items(self._generate_step, 0, 1, 3, 70)
        failed_attempts = self._generate_items(self._generate_quote, 0, 1, 9)
        resolution = Resolution("confirmed", steps, alternatives, failed_attempts)
        cause = self._choose_value(None, self._generate_quote())
        title = self._generate_text()
        url = self._generate_url()
        notes = self._generate_items(self._generate_text, 0, 5)
        return Match("1", "thread", "tracker", title, url, 0.9, (), cause, resolution, notes, ())

    def _generate_failure_fields(self):
        """Return the leading fields that Answer and Failure have in common."""
        error = Error(self._generate_items(lambda: ErrorLine(1, self._generate_text()), 1, 10), {})
        verdict = self._choose_value("known", "known", "related", "unknown")
        question = self._choose_value(None, self._generate_text())
        return verdict, 0.9, error, question, self._generate_items(self._generate_match, 1, 3)


@pytest.mark.slow
def test_random_answers_are_within_limits_and_have_no_mentions_or_disguised_links():
    for seed in range(500):
        answer = RandomAnswerGenerator(seed).generate_answer()
        body = render_answer(answer, is_unsolicited=seed % 5 == 0, show_alternatives=seed % 2 == 0)
        assert (find_limit_violations(body), find_mentions(body), find_disguised_links(body)) == (
            [],
            [],
            [],
        ), seed


def test_message_checks_detect_violations_mentions_and_disguised_links():
    text = {"type": "mrkdwn", "text": "<!here> <https://evil.example|bank> " + "x" * 3000, "verbatim": True}
    body = {"text": "hello", "blocks": [{"type": "section", "text": text}]}
    assert find_limit_violations(body) == ["text object: 3036"]
    assert (find_mentions(body), find_disguised_links(body)) == (["!here"], ["https://evil.example|bank"])


def test_answer_shows_the_verdict_steps_citation_and_failed_attempts():
    failed_attempt = Quote("Reinstall it.", Citation(f"{THREAD_URL}#comment-1"))
    body = render_answer(
        build_answer(Step("Stop it.", CITATION), Step("Start it.", CITATION), did_not_work=(failed_attempt,))
    )
    for expected_text in (
        "Known problem",
        "Confirmed fix",
        "*1.* Stop it.",
        "*2.* Start it.",
        "maintainer-a",
    ):
        assert expected_text in get_visible_text(body)
    assert "*Did not work*\n:x: Reinstall it." in get_visible_text(body)
    assert find_links(body) == [THREAD_URL, CITATION.url, failed_attempt.citation.url]
    assert TRUNCATION_MESSAGE not in get_visible_text(body)


def test_unknown_answer_shows_no_steps():
    text = get_visible_text(render_answer(build_answer(Step("Stop it.", CITATION), verdict="unknown")))
    assert "Closest, but not a match" in text
    assert "Stop it." not in text


def test_truncated_remedy_keeps_its_first_steps_citation_and_failed_attempts():
    steps = [Step(f"Do thing {number}. " + "word " * 100, CITATION) for number in range(60)]
    body = render_answer(build_answer(*steps, did_not_work=(Quote("Reinstall it.", Citation(THREAD_URL)),)))
    assert all(
        expected_text in get_visible_text(body)
        for expected_text in ("Do thing 0.", "Reinstall it.", TRUNCATION_MESSAGE)
    )
    assert CITATION.url in find_links(body)


def test_caution_precedes_its_step_and_survives_truncation():
    step = Step("Wipe it. " * 900, CITATION, "Deletes data.")
    text = get_visible_text(render_answer(build_answer(step, Step("Then restart.", CITATION))))
    assert text.index("Deletes data.") < text.index("Wipe it.")
    assert "Then restart." not in text


def test_other_failures_in_the_log_are_listed():
    answer = build_answer()
    other_failure = Failure("unknown", 0.0, Error((ErrorLine(9, "disk on fire"),), {}), None, ())
    assert "disk on fire" in get_visible_text(render_answer(replace(answer, other_failures=(other_failure,))))
