"""The `Phrase` rule type, the cues that a rule can assign, and pattern fragments shared by the tables."""

from dataclasses import dataclass
from typing import Literal

# Cue names are part of the feature names in weights.json, so renaming a cue changes that file too.
Cue = Literal[
    "advice",  # tells the reader what to do
    "remedy",  # presents the advice as a workaround or a solution
    "hint",  # gives tentative advice, or proposes a change to the product
    "explanation",  # explains the behaviour, which may be the complete answer
    "cause",  # states the root cause
    "fix_mention",  # mentions a fix or a cause in any other way; used only as a model feature
    "action",  # describes what the author did
    "worked",  # reports that a remedy succeeded
    "user_error",  # the author found that their own mistake caused the problem
    "weak_success",  # reports that something works, which may be unrelated to the fix
    "failed",  # reports that a remedy failed or that the problem persists
    "fixed",  # names a change or a release that contains the fix
    "implicit_fix",  # reports that the problem no longer occurs, without naming a change
    "pending",  # announces a fix that is not merged or released yet
    "duplicate",  # states that the thread is a duplicate
    "similar",  # suggests that the thread may be a duplicate
    "distinct",  # states that the thread is not a duplicate
    "reopened",  # reopens the thread, or reports that the problem has recurred
    "metadata_edit",  # changes only the ticket's fields, such as its labels
    "affected",  # the author also has the problem
    "first_person",  # refers to the author's own setup ("in my case", "for me")
    "new_error",  # the author now has a different error
    "request",  # asks for information
    "question",  # ends with a question mark
    "thanks",  # thanks or acknowledges another author
    "filler",  # is a greeting, an apology or a status update
    "dismissal",  # closes or rejects the thread without an answer
    "staff",  # is written on behalf of the project
]

PROBLEM_NOUN = (
    r"(?:issues?|problems?|errors?|bug|crash|crashes|warnings?|failures?|exception|message|fault|ice)"
)


@dataclass(frozen=True, slots=True)
class Phrase:
    """A rule that assigns `cue` to the normalized sentences that match `pattern`."""

    cue: Cue
    # Trigger words, separated by spaces. `pattern` is tried only on sentences that contain one of them,
    # which keeps a long table fast.
    trigger_words: str
    # A regular expression over the output of `normalize_sentence`, in which § matches any trigger word.
    pattern: str
    # A sentence that the rule must match. The tests run every example.
    example: str


def skip_tokens(max_tokens: int) -> str:
    """Return a regular expression that matches up to `max_tokens` tokens, each with its trailing space."""
    return rf"(?:[^ ]+ ){{0,{max_tokens}}}"
