"""Query the application for a Slack user, and render the answer with its buttons."""

from collections.abc import Sequence

from service.application import Application
from service.models.answer import Answer
from service.models.principal import Principal
from service.models.remedies import get_current_remedy
from service.models.thread_state import ThreadState
from service.slack.api import SlackApi
from service.slack.audience import Audience, AudienceResolver
from service.slack.blocks import Json, build_button, build_context, build_plain_text, build_section
from service.slack.mrkdwn import format_line
from service.slack.origin import Origin
from service.slack.rendering import render_answer
from service.slack.settings import SlackSettings

FIXED_ACTION_ID = "fixed"
DID_NOT_WORK_ACTION_ID = "did_not_work"
SHARE_ACTION_ID = "share"
ASK_A_HUMAN_ACTION_ID = "ask_a_human"
ISSUE_REPORT_ACTION_ID = "issue_report"
FULL_ANSWER_ACTION_ID = "full_answer"

MAX_RESTRICTION_REASON_CHARS = 500

_FORWARD_CONFIRMATION = {
    "title": build_plain_text("Ask a human"),
    "text": build_plain_text(
        "What you pasted, without credentials, and what you tried go to the support channel."
    ),
    "confirm": build_plain_text("Forward"),
    "deny": build_plain_text("Cancel"),
}


class Bot:
    """Provide the dependencies and operations that all Slack request handlers share."""

    def __init__(self, application: Application, settings: SlackSettings) -> None:
        self.application = application
        self.settings = settings
        self.api = SlackApi(settings)
        self.audience_resolver = AudienceResolver(self.api, application, settings.slack_no_guests)

    def get_thread_state(self, origin: Origin) -> ThreadState:
        """Return the state of the conversation with the user of `origin` in its thread."""
        return self.application.slack_thread_states.get_state(origin.thread_key, origin.user_id)

    def save_thread_state(self, origin: Origin, conversation_id: str, *, is_listening: bool) -> None:
        """Store `conversation_id` and `is_listening` for the user and thread of `origin`."""
        state = ThreadState(conversation_id, is_listening)
        self.application.slack_thread_states.save_state(origin.thread_key, origin.user_id, state)

    def build_principal(self, origin: Origin, audience: Audience) -> Principal:
        """Return the principal for the user of `origin`, limited to the scope of `audience`."""
        return Principal(f"slack:{origin.user_id}", audience.scope)

    def resolve_user_audience(self, origin: Origin) -> Audience:
        """Return the audience of a reply that only the user of `origin` can read."""
        return self.audience_resolver.resolve_for_user(origin.user_id, origin.channel_id)

    def send_private_answer(self, origin: Origin, text: str, conversation_id: str | None = None) -> None:
        """Answer `text`, continuing `conversation_id` if it is set, visibly only to the user of `origin`."""
        audience = self.resolve_user_audience(origin)
        principal = self.build_principal(origin, audience)
        answer = self.application.answer_message(text, principal, conversation=conversation_id)
        origin.send_private_reply(self.build_answer_message(answer, audience, can_share=True))

    def build_answer_message(
        self,
        answer: Answer,
        audience: Audience,
        header: Sequence[Json] = (),
        *,
        can_share: bool = False,
        is_unsolicited: bool = False,
    ) -> Json:
        """Return a message with `header`, `answer`, its buttons and the restriction reason of `audience`.

        `can_share` adds the "Share to channel" button, and `is_unsolicited` removes unsafe steps.
        """
        # A follow-up needs a conversation, which a shared answer lacks, and needs the paste to be retained.
        can_follow_up = bool(answer.conversation and self.application.paste_retention_days)
        buttons = self._build_buttons(answer, can_share, can_follow_up)
        footer: list[Json] = [{"type": "actions", "elements": buttons}] if buttons else []
        if audience.restriction_reason:
            reason = f":lock: {format_line(audience.restriction_reason, MAX_RESTRICTION_REASON_CHARS)}"
            if answer.verdict == "known":
                footer.insert(0, build_context(reason))
            else:
                # An excluded source may contain the answer, so the reason is shown before the verdict.
                header = [*header, build_section(reason)]
        return render_answer(
            answer, header, footer, is_unsolicited=is_unsolicited, show_alternatives=not can_follow_up
        )

    def _build_buttons(self, answer: Answer, can_share: bool, can_follow_up: bool) -> list[Json]:
        """Return the buttons for `answer`. Each value is the answer ID and, if any, the best match's ID."""
        buttons = []
        value = f"{answer.id} {answer.matches[0].id}" if answer.matches else answer.id
        if get_current_remedy(answer):
            buttons.append(build_button("This fixed it", FIXED_ACTION_ID, value, style="primary"))
            if can_follow_up:
                buttons.append(build_button("Didn't work", DID_NOT_WORK_ACTION_ID, value))
        elif can_follow_up and self.api.has_token:
            buttons.append(build_button("Issue report", ISSUE_REPORT_ACTION_ID, value))
        if can_share and answer.verdict != "unknown":
            buttons.append(build_button("Share to channel", SHARE_ACTION_ID, value))
        if answer.conversation and self.settings.slack_human_channel:
            buttons.append(
                build_button("Ask a human", ASK_A_HUMAN_ACTION_ID, value, confirm=_FORWARD_CONFIRMATION)
            )
        if self.settings.public_url:
            url = f"{str(self.settings.public_url).rstrip('/')}/a/{answer.id}"
            buttons.append(build_button("Full answer", FULL_ANSWER_ACTION_ID, value, url=url))
        return buttons
