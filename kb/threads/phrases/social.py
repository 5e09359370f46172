"""Phrases that are not remedies: information requests, thanks, greetings and triage messages."""

from kb.threads.phrases.phrase import Phrase, skip_tokens

SOCIAL_PHRASES = (
    Phrase(
        "request",
        "share provide post attach paste send upload include show tell give clarify describe elaborate "
        "confirm explain",
        r"(?:(?:can|could|would|will) (?:you|someone|anyone)|^(?:can|could)(?! confirm)|please|kindly"
        r"|you (?:can|could)|you able to) (?:\w+ ){0,2}§(?! (?:(?:it|this|that) )?a (?:try|shot|go))",
        "Can you share the logs?",
    ),
    Phrase(
        "request",
        "attach share post paste send upload",
        r"(?:and|then) § (?:the|us|me|it|your)",
        "Run it and attach the output.",
    ),
    Phrase(
        "request",
        "output logs log reproduction repro reproducer details information backtrace",
        rf"(?:what|need|with) {skip_tokens(2)}(?:more|minimal|full|verbose) §|what {skip_tokens(3)}output",
        "We need more details.",
    ),
    Phrase(
        "request",
        "still",
        r"(?:is|if|whether) (?:this|it|the|you|your) (?:\w+ ){0,2}§",
        "Check if this is still an issue.",
    ),
    Phrase(
        "request", "resolved", r"(?:see|check) if (?:\w+ ){0,4}§", "Please check if your issue is resolved."
    ),
    Phrase(
        "request",
        "reopen open file create close submit report raise",
        r"(?:please|free to|can|to|should|,) (?:\w+ )?(?:reopen"
        r"|§ (?:an?|the|this|another) (?:\w+ ){0,2}(?:issue|ticket|bug|one|pr|report))",
        "Please file a new ticket.",
    ),
    Phrase("thanks", "thanks appreciate appreciated cheers", r"§", "Thank you!"),
    Phrase(
        "thanks",
        "sense right missed",
        r"^(?:\w+ (?:, )?){0,2}(?:makes sense|you are right)|i missed (?:that|it)",
        "Ah, that makes sense.",
    ),
    Phrase(
        "filler",
        "hi hello hey dear cc ping sorry apologies regards",
        r"^§(?: [^ ]+){0,7}$",
        "Sorry for the delay.",
    ),
    Phrase("filler", "know", r"let (?:me|us) §", "Let me know how it goes."),
    Phrase(
        "filler",
        "will let going",
        r"(?:i will|we will|let me|am going to) (?:\w+ )?(?:try|give|look|take a look|check|investigate|test"
        r"|keep|update|report|close|get back)|^will (?:try|keep|do|report)",
        "Let me give that a try!",
    ),
    Phrase("filler", "closing close hope", r"^(?:i am )?§(?: [^ ]+){0,3}$", "Closing this issue."),
    Phrase(
        "dismissal",
        "closing resolving closed",
        rf"§ {skip_tokens(24)}(?:inactivity|no response|stale|not be reproduced|not reproduce|not fix|above"
        rf"|previous comments?|lack of|(?:being|longer) support\w*)",
        "Closing due to inactivity.",
    ),
    Phrase(
        "filler",
        "environment comment",
        r"^(?:\w+ )?environment(?: :)?$|^comment \d+ :$",
        "Test environment:",
    ),
    Phrase(
        "staff",
        "report reporting reaching filing",
        r"thanks (?:\w+ )?for (?:\w+ ){0,2}§",
        "Thanks for the report!",
    ),
    Phrase(
        "staff",
        "we",
        r"§ (?:should|could|do not (?:\w+ )?support|will (?:fix|look))",
        "We should document it.",
    ),
    Phrase(
        "dismissal",
        "llms guidelines template",
        rf"(?:please|follow|read|fill) {skip_tokens(5)}§",
        "Please fill in the issue template.",
    ),
    Phrase(
        "request",
        "update edit",
        r"please § (?:\w+ ){0,2}(?:ticket|issue|description|report|information)",
        "Please edit this ticket.",
    ),
    Phrase(
        "dismissal",
        "reproduce repro replicate",
        r"^(?:\w+ ){0,2}(?:can not|could not|unable to"
        r"|not able to) §(?: (?:it|this|that))?(?: (?!anymore|now)\w+)?$",
        "I can't reproduce this.",
    ),
    Phrase("request", "reproduce", r"^(?:steps )?to §", "To reproduce, open the editor."),
)
