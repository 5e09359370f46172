"""The state of a conversation in a Slack thread."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ThreadState:
    """One user's conversation with the bot in one thread."""

    conversation_id: str | None = None
    # Whether the user's next message in the thread is treated as a follow-up, even without a mention.
    is_listening: bool = False
