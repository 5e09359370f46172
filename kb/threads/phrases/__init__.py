"""Tables of the English phrases from which the cues of a sentence are detected."""

from kb.threads.phrases.advice import ADVICE_PHRASES
from kb.threads.phrases.changes import CHANGE_PHRASES
from kb.threads.phrases.outcomes import OUTCOME_PHRASES
from kb.threads.phrases.phrase import Cue, Phrase
from kb.threads.phrases.social import SOCIAL_PHRASES
from kb.threads.phrases.user_reports import USER_REPORT_PHRASES

__all__ = ["PHRASES", "Cue", "Phrase"]

PHRASES = (*ADVICE_PHRASES, *USER_REPORT_PHRASES, *OUTCOME_PHRASES, *CHANGE_PHRASES, *SOCIAL_PHRASES)
