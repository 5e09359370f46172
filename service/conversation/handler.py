"""Handling of follow-up messages. Each one searches for the paste again, so it sees the current entries."""

from dataclasses import dataclass, replace

from kb.paste import Paste
from kb.text.environment import parse_environment
from service.answering.pipeline import AnswerPipeline, generate_answer_id
from service.conversation.intents import FollowUp, parse_follow_up
from service.conversation.options import find_selected_option, list_options
from service.history.models import ConversationState
from service.history.tried_remedies import compute_remedy_key, mark_tried_remedies
from service.matching.disambiguation import select_best_for_environment
from service.matching.verdict import CONFIDENCE_DECIMALS
from service.models.answer import Answer, Match
from service.models.filters import Filters
from service.models.principal import Principal
from service.models.question import get_asked_product
from service.models.remedies import get_current_remedy
from service.models.verdict import get_verdict
from service.ranking.collapsing import RERANK_DEPTH

# Under a `related` verdict, the stated environment can promote a match that has at least this fraction of
# the top confidence.
RELATIVE_CONFIDENCE_THRESHOLD = 0.5
# Multiplies the confidence of a fallback match that conflicts with the user's earlier replies.
CONTRADICTION_PENALTY_FACTOR = 0.5
# The maximum number of additional searches for a match that has an untried remedy.
MAX_SEARCH_RETRIES = 3

THANKS_REPLY = "You are welcome."
UNCLEAR_REPLY = (
    "I did not follow that. Say “that didn't work”, ask “why?”, tell me what you run on, or paste the next "
    "error. The links have the full story."
)
RETENTION_DISABLED_REPLY = (
    "This Casebook keeps no pastes, so I cannot look yours up again. The matches list every remedy that I "
    "know. To add a fact, paste the error again with it."
)


@dataclass(frozen=True, slots=True)
class Vote:
    """The feedback on a match that a follow-up implies."""

    match_id: str
    helped: bool


@dataclass(frozen=True, slots=True)
class TurnResult:
    """The answer to a message, the conversation's new state, and any vote to record."""

    answer: Answer
    state: ConversationState | None
    vote: Vote | None = None


class FollowUpHandler:
    """Handles one turn. `previous_answer` is the preceding turn's answer, rebuilt for `principal`."""

    def __init__(
        self, pipeline: AnswerPipeline, principal: Principal, limit: int, previous_answer: Answer
    ) -> None:
        self._pipeline = pipeline
        self._principal = principal
        self._limit = limit
        self._previous_answer = previous_answer
        self._previous_match = previous_answer.matches[0] if previous_answer.verdict != "unknown" else None

    def classify_message(self, message: str) -> FollowUp:
        """Return the intent of `message` and the environment facts that it states."""
        remedy = get_current_remedy(self._previous_answer)
        remedy_text = " ".join(step.text for step in remedy.steps) if remedy else ""
        return parse_follow_up(message, self._pipeline.knowledge_base.get_snapshot().vocabulary, remedy_text)

    def handle_follow_up(
        self, message: str, follow_up: FollowUp, state: ConversationState
    ) -> TurnResult | None:
        """Apply `message`, classified as `follow_up`, to `state`. Return None if it is a new paste."""
        options = list_options(self._previous_answer)
        state = replace(state, environment={**state.environment, **self._resolve_facts(follow_up)})
        may_select_option = follow_up.intent in (None, "fact", "unclear") and not follow_up.facts
        if may_select_option and (selected := find_selected_option(message, options)):
            unselected_ids = tuple(option.id for option in options if option is not selected)
            state = replace(state, unselected_ids=(*state.unselected_ids, *unselected_ids))
            return self._build_result(state, "Then this is the one.")
        match follow_up.intent:
            case "failed":
                return self._handle_failed_remedy(state)
            case "wrong":
                return self._handle_wrong_match(options, state)
            case "fact":
                return self._handle_environment_facts(follow_up, state)
            case "why":
                answer = self._find_next_answer(state)
                return TurnResult(replace(answer, reply=_describe_cause(answer)), state)
            case "worked" if (
                self._previous_match and get_current_remedy(self._previous_answer) and not options
            ):
                result = self._build_result(state, "Glad it worked. I have recorded that this fixed it.")
                return replace(result, vote=Vote(self._previous_match.id, helped=True))
            case "worked":
                return self._build_result(state, "Glad to hear it.")
            case "thanks":
                return self._build_result(state, THANKS_REPLY)
            case "unclear":
                return self._build_result(state, UNCLEAR_REPLY)
        return None

    def handle_follow_up_without_paste(self, follow_up: FollowUp) -> TurnResult | None:
        """Reply to `follow_up` from the previous answer's matches, because the paste is not stored.

        Returns None if the message is a new paste.
        """
        vote = None
        match follow_up.intent:
            case None:
                return None
            case "why":
                reply = _describe_cause(self._previous_answer)
            case "thanks":
                reply = THANKS_REPLY
            case "unclear":
                reply = UNCLEAR_REPLY
            case "worked" | "wrong" if self._previous_match:
                reply = "Thank you, that is recorded."
                vote = Vote(self._previous_match.id, helped=follow_up.intent == "worked")
            case _:
                reply = RETENTION_DISABLED_REPLY
        return TurnResult(replace(self._previous_answer, id=generate_answer_id(), reply=reply), None, vote)

    def handle_new_paste(
        self,
        paste: Paste,
        follow_up: FollowUp,
        filters: Filters | None,
        previous_state: ConversationState | None,
    ) -> TurnResult:
        """Answer `paste`, adding its environment to that of `previous_state`.

        Tried remedies and dismissed entries carry over only if `paste` is the same known problem.
        """
        previous_environment = previous_state.environment if previous_state else {}
        paste_environment = parse_environment(
            paste.text, self._pipeline.knowledge_base.get_snapshot().vocabulary
        )
        state = ConversationState(paste, filters, environment={**previous_environment, **paste_environment})
        answer = self._find_next_answer(state)
        if previous_state and answer.verdict == "known" and self._has_same_top_match(answer):
            state = replace(
                state,
                tried_remedy_keys=previous_state.tried_remedy_keys,
                dismissed_ids=previous_state.dismissed_ids,
            )
            if follow_up.starts_with_failure:
                return self._handle_failed_remedy(state)
            answer = self._find_next_answer(state)
        return TurnResult(answer, state)

    def _handle_failed_remedy(self, state: ConversationState) -> TurnResult:
        """Mark the current remedy as tried in `state`, and offer the next one."""
        if remedy := get_current_remedy(self._previous_answer):
            state = replace(state, tried_remedy_keys=(*state.tried_remedy_keys, compute_remedy_key(remedy)))
        answer = self._find_next_answer(state)
        has_remedy = get_current_remedy(answer) is not None
        if has_remedy and self._has_same_top_match(answer):
            reply = "Then try this instead. It is another remedy for the same problem."
        elif has_remedy:
            reply = f"That match has nothing more to try. {_describe_next_match(answer)}"
        elif state.tried_remedy_keys:
            reply = "Nothing is left to try: I know of no other fix. The issue report lists what you tried."
        else:
            reply = "I know of no fix for this. You can file the issue report."
        return TurnResult(replace(answer, reply=reply), state)

    def _handle_wrong_match(self, options: list[Match], state: ConversationState) -> TurnResult:
        """Dismiss all `options` of a clarifying question, or else the previous top match."""
        rejected_ids = [option.id for option in options]
        if not options and self._previous_match:
            rejected_ids = [self._previous_match.id]
        state = replace(state, dismissed_ids=(*state.dismissed_ids, *rejected_ids))
        answer = self._find_next_answer(state)
        reply = "Nothing else matches." if answer.verdict == "unknown" else _describe_next_match(answer)
        vote = Vote(self._previous_match.id, helped=False) if self._previous_match else None
        return TurnResult(replace(answer, reply=f"Set aside. {reply}"), state, vote)

    def _handle_environment_facts(self, follow_up: FollowUp, state: ConversationState) -> TurnResult:
        """Rerank with the facts of `follow_up`, which `state` already includes, and describe the effect."""
        facts = self._resolve_facts(follow_up)
        if not facts:
            reply = "No entry tells that set-up apart, so the answer stays the same."
            return self._build_result(state, reply)
        state = replace(state, has_stated_environment=True)
        answer = self._find_next_answer(state)
        if answer.verdict == "unknown":
            effect = "Still nothing matches."
        elif answer.question:
            effect = "That does not settle it yet."
        elif self._previous_answer.question or not self._has_same_top_match(answer):
            effect = "This match fits that best."
        else:
            effect = "The best match stays the same."
        fact_list = ", ".join(f"{name or 'version'} {value}" for name, value in facts.items())
        return TurnResult(replace(answer, reply=f"Noted: {fact_list}. {effect}"), state)

    def _build_result(self, state: ConversationState, reply: str) -> TurnResult:
        return TurnResult(replace(self._find_next_answer(state), reply=reply), state)

    def _find_next_answer(self, state: ConversationState) -> Answer:
        """Return the answer for `state`, led by the best relevant match that has an untried remedy.

        If there is no such match, the best match leads.
        """
        excluded_ids = (*state.dismissed_ids, *state.unselected_ids)
        answer = self._search_entries(state, excluded_ids)
        if state.tried_remedy_keys and not get_current_remedy(answer):
            answer = self._find_fallback_answer(state, answer, excluded_ids) or answer
        other_failures = tuple(
            replace(failure, matches=failure.matches[: self._limit]) for failure in answer.other_failures
        )
        return replace(answer, matches=answer.matches[: self._limit], other_failures=other_failures)

    def _find_fallback_answer(
        self, state: ConversationState, answer: Answer, excluded_ids: tuple[str, ...]
    ) -> Answer | None:
        """Search again without `excluded_ids` and the matches of `answer` that have no remedy left.

        Returns None if MAX_SEARCH_RETRIES searches find no remedy.
        """
        exhausted_matches: list[Match] = []
        for _ in range(MAX_SEARCH_RETRIES):
            relevant = [match for match in answer.matches if get_verdict(match.confidence) != "unknown"]
            without_remedy = [
                match
                for match in relevant
                if not match.resolution.steps or match.resolution.status == "duplicate"
            ]
            exhausted_matches += without_remedy
            if len(without_remedy) == len(relevant):
                if excluded_ids == state.dismissed_ids:
                    return None
                # Include the options that the user did not select.
                excluded_ids = state.dismissed_ids
            answer = self._search_entries(state, (*excluded_ids, *(match.id for match in exhausted_matches)))
            if get_current_remedy(answer):
                answer = _penalize_contradicted_match(answer, state)
                # Matches with tried remedies remain listed, after the new top match.
                top_match, *other_matches = answer.matches
                tried_matches = [match for match in exhausted_matches if match.tried]
                return replace(answer, matches=(top_match, *tried_matches, *other_matches))
        return None

    def _search_entries(self, state: ConversationState, excluded_ids: tuple[str, ...]) -> Answer:
        """Answer the paste of `state` without the entries `excluded_ids` and without tried remedies."""
        answer = self._pipeline.answer_query(
            state.paste,
            max(self._limit, RERANK_DEPTH),
            (state.filters or Filters()).restrict_scope(self._principal.scope),
            environment=state.environment,
            skipped_ids=excluded_ids,
            is_internal=self._principal.is_internal,
        )
        matches = [mark_tried_remedies(match, state.tried_remedy_keys) for match in answer.matches]
        if state.has_stated_environment and answer.verdict == "related" and not answer.question:
            candidates = [
                match
                for match in matches
                if match.confidence >= RELATIVE_CONFIDENCE_THRESHOLD * answer.confidence
                and get_verdict(match.confidence) == "related"
            ]
            top_match = select_best_for_environment(candidates, state.environment)[0]
            matches.sort(key=lambda match: match is not top_match)
            answer = replace(answer, confidence=top_match.confidence)
        return replace(answer, matches=tuple(matches))

    def _has_same_top_match(self, answer: Answer) -> bool:
        """Return whether `answer`, which must have a match, is led by the previous answer's top match."""
        return self._previous_match is not None and answer.matches[0].id == self._previous_match.id

    def _resolve_facts(self, follow_up: FollowUp) -> dict[str, str]:
        """Return the facts of `follow_up`, assigning an unnamed version to the product last asked about."""
        asked_product = get_asked_product(self._previous_answer.question) or ""
        return {name or asked_product: value for name, value in follow_up.facts.items()}


def _penalize_contradicted_match(answer: Answer, state: ConversationState) -> Answer:
    """Lower the confidence of a `known` top match that is unselected or conflicts with the environment.

    Such a match leads `answer` only because the others are exhausted, which does not make it more probable.
    """
    top_match, *other_matches = answer.matches
    without_environment = replace(top_match, seen_on={})
    is_contradicted = (
        select_best_for_environment([top_match, without_environment], state.environment)[0] is not top_match
    )
    if answer.verdict != "known" or not (is_contradicted or top_match.id in state.unselected_ids):
        return answer
    confidence = round(top_match.confidence * CONTRADICTION_PENALTY_FACTOR, CONFIDENCE_DECIMALS)
    return replace(
        answer,
        verdict=get_verdict(confidence),
        confidence=confidence,
        matches=(replace(top_match, confidence=confidence), *other_matches),
    )


def _describe_next_match(answer: Answer) -> str:
    if answer.verdict == "known":
        return "This one shows the same error, with another fix."
    return "This is the next closest. It may not be your problem."


def _describe_cause(answer: Answer) -> str:
    if answer.verdict == "unknown":
        return "I do not know why: nothing in the knowledge base matches this."
    match = answer.matches[0]
    if match.cause is None:
        return f"“{match.title}” does not state a cause."
    qualifier = "" if answer.verdict == "known" else ", which may not be your problem"
    return f"According to “{match.title}”{qualifier}: {match.cause.text}"
