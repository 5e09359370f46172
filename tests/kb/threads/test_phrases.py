import pytest
from hypothesis import given
from hypothesis import strategies as st

from kb.entries import Comment, Entry
from kb.threads import parse_thread
from kb.threads.cues import compile_phrase, detect_cues, normalize_sentence
from kb.threads.phrases import PHRASES


@pytest.mark.parametrize("phrase", PHRASES, ids=lambda phrase: phrase.example)
def test_each_phrase_matches_its_example(phrase):
    sentence = normalize_sentence(phrase.example)
    assert set(phrase.trigger_words.split()) & set(sentence.split())
    assert compile_phrase(phrase).search(" " + sentence)
    assert phrase.cue in detect_cues(sentence)


TEXT_FRAGMENTS = [phrase.example for phrase in PHRASES] + [
    "\n",
    "\n\n",
    " ",
    "\n```\n",
    "\n> ",
    "<!--",
    "\nEDIT: ",
]
POST_STRATEGY = st.lists(st.sampled_from(TEXT_FRAGMENTS), max_size=8).map(" ".join)


@pytest.mark.slow
@given(
    POST_STRATEGY,
    st.lists(st.tuples(st.sampled_from(["reporter", "maintainer", "user"]), POST_STRATEGY), max_size=6),
)
def test_every_step_is_a_substring_of_the_post_that_it_cites(report, replies):
    url = "https://github.com/acme/tool/issues/7"
    comments = tuple(
        Comment(text, f"{role}-a", role, url=f"{url}#{index}") for index, (role, text) in enumerate(replies)
    )
    texts_by_url = {url: report} | {comment.url: comment.text for comment in comments}
    for problem in parse_thread(Entry(url, "thread", "Title", url, report, comments=comments)).problems:
        resolution = problem.resolution
        assert bool(resolution.steps) == (resolution.status != "unresolved")
        for quote in (
            *resolution.steps,
            *resolution.did_not_work,
            *(step for alternative in resolution.alternatives for step in alternative.steps),
        ):
            assert quote.text and quote.text in texts_by_url[quote.citation.url]
            assert quote.text.count("```") % 2 == 0
