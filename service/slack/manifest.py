"""Build the manifest that defines the Slack app."""

from service.slack.blocks import Json

EVENTS_PATH = "/slack/events"
SLASH_COMMAND = "/casebook"
LOOK_UP_CALLBACK_ID = "look_up"
SAVE_AS_CASE_CALLBACK_ID = "save_as_case"

# Each OAuth scope of the bot token, with the features that need it.
OAUTH_SCOPES = {
    "commands": "the slash command and the shortcuts",
    "chat:write": "thread replies and help requests",
    "app_mentions:read": "mentions",
    "im:history": "direct messages",
    "channels:history": "help channels, follow-ups and saving a thread as a case",
    "groups:history": "the same features in private channels",
    "files:read": "attached logs",
    "files:write": "uploading drafts, reports and long pastes",
    "im:write": "opening the direct message channel for a draft or report",
    "users:read": "distinguishing guests from members",
    "channels:read": "listing the members of a public channel",
    "groups:read": "listing the members of a private channel",
    "mpim:read": "listing the members of a group direct message",
}


def build_manifest(public_url: str | None) -> Json:
    """Return the manifest for HTTP delivery to `public_url`, or for Socket Mode if `public_url` is None."""
    slash_command: Json = {
        "command": SLASH_COMMAND,
        "description": "Look up an error",
        "usage_hint": "[error or log | help]",
        "should_escape": False,
    }
    event_subscriptions: Json = {
        "bot_events": ["app_mention", "message.im", "message.channels", "message.groups"]
    }
    interactivity: Json = {"is_enabled": True}
    if public_url:
        request_url = public_url.rstrip("/") + EVENTS_PATH
        slash_command["url"] = request_url
        event_subscriptions["request_url"] = request_url
        interactivity["request_url"] = request_url
    shortcuts = [
        _build_shortcut(LOOK_UP_CALLBACK_ID, "Look up this error", "Find the known fix for this message"),
        _build_shortcut(SAVE_AS_CASE_CALLBACK_ID, "Save as case", "Draft a case from this solved thread"),
    ]
    return {
        "display_information": {"name": "Casebook", "description": "Paste an error, get the cited fix."},
        "features": {
            "bot_user": {"display_name": "Casebook"},
            "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
            "slash_commands": [slash_command],
            "shortcuts": shortcuts,
        },
        "oauth_config": {"scopes": {"bot": list(OAUTH_SCOPES)}},
        "settings": {
            "event_subscriptions": event_subscriptions,
            "interactivity": interactivity,
            "socket_mode_enabled": not public_url,
        },
    }


def _build_shortcut(callback_id: str, name: str, description: str) -> Json:
    return {"type": "message", "callback_id": callback_id, "name": name, "description": description}
