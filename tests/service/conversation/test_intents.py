"""Classification of a message as a follow-up intent or a new paste."""

import pytest

from kb.text.environment import EnvironmentVocabulary
from service.conversation.intents import INTENT_RULES, parse_follow_up

VOCABULARY = EnvironmentVocabulary.from_facts(
    [("instance", "trn1.2xlarge"), ("torch", "2.1.2"), ("neuronx-cc", "2.12.1")]
)


def parse_message(text):
    return parse_follow_up(text, VOCABULARY, "Restart the coordinator pool.")


@pytest.mark.parametrize("rule", INTENT_RULES, ids=lambda rule: rule.example)
def test_each_intent_rule_matches_its_example(rule):
    assert parse_message(rule.example).intent == rule.intent


# Messages are separated by "|". The intent None means a new paste.
MESSAGES_BY_INTENT = {
    "failed": """That didn’t work.|didnt work|DOESN'T WORK!!|no luck :(|thanks, but that did not help
        |still broken|Restarting the pool didn't help|tried that, same error|it's not fixed
        |none of those worked|what else can I try?|that never worked|nope
        |it still doesn't work|Still not working|I tried it and it didn't work
        |any other ideas?|it did not fix the issue|I did that and the error is still there
        |show me other options|I can't change the coordinator""",
    "worked": """That fixed it!|works now, thank you|perfect, that worked, you saved my day
        |that did the trick 🎉""",
    "why": """why?|Why|what causes this?|what's the root cause?|why is this happening?
        |what does this error mean?""",
    "wrong": """not my problem|That's a different issue|neither|no that's a different error""",
    "fact": """I'm on trn1 with 2.18|trn1|2.18|SDK 2.20|we use torch 2.1|I am running FreeBSD
        |thanks, I'm on trn1.32xlarge""",
    "thanks": """thanks|ok|Thank you very much!""",
    "unclear": """yes|no|hello|👍|?|how do I do step 1?|can you explain step 2?|tell me more""",
    None: """Error: that didn't work|ERROR health check still failing after 30s
        |[worker] same error|that worked?|RuntimeError: why?|driver doesn't work on boot
        |why does the pool restart?|it worked before|Connection failed
        |Permission denied, still failing|that worked, but only once
        |thanks. How do I compile a model?|it worked yesterday
        |that didn't work, now I get ImportError: no module named x|torch 2.1 segfaults
        |Retry 3, still failing|failed|error|Cannot resolve|I'm running out of memory
        |host not resolved|pool not working: timeout|137|打印机坏了|coordinator pool|ошибка""",
}


@pytest.mark.parametrize(
    ("text", "intent"),
    [(text.strip(), intent) for intent, texts in MESSAGES_BY_INTENT.items() for text in texts.split("|")],
)
def test_follow_ups_are_distinguished_from_program_output(text, intent):
    assert parse_message(text).intent == intent


def test_failure_message_can_include_environment_facts():
    follow_up = parse_message("didn't work, I'm on trn1 with neuronx-cc 2.18")
    assert (follow_up.intent, follow_up.facts) == ("failed", {"instance": "trn1", "neuronx-cc": "2.18"})


def test_log_that_starts_with_a_follow_up_phrase_is_a_paste():
    assert parse_message("still failing\n" * 100).intent is None
