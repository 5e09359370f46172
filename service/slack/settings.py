"""Define the `CASEBOOK_SLACK_*` settings."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, HttpUrl, SecretStr
from pydantic_settings import NoDecode

from service.models.settings import PublicUrlSettings, split_list_setting


def _validate_channel_id(value: str) -> str:
    if not re.fullmatch(r"[CG][A-Z0-9]+", value.strip()):
        raise ValueError(
            f'"{value}" is not a channel ID such as C0123456789; copy it from the channel\'s details'
        )
    return value.strip()


ChannelId = Annotated[str, AfterValidator(_validate_channel_id)]


class SlackSettings(PublicUrlSettings):
    """Configure the credentials and channels of the Slack app."""

    # Enables the HTTP route.
    slack_signing_secret: SecretStr | None = None
    slack_bot_token: SecretStr | None = None
    # Enables Socket Mode.
    slack_app_token: SecretStr | None = None
    slack_api_url: HttpUrl = HttpUrl("https://slack.com/api/")
    # The channel that receives "Ask a human" requests.
    slack_human_channel: ChannelId | None = None
    # The channels in which a paste is answered without a mention of the bot.
    slack_help_channels: Annotated[frozenset[ChannelId], NoDecode, BeforeValidator(split_list_setting)] = (
        frozenset()
    )
    # If set, the answers for `slack_help_channels` are posted in this channel instead, for review.
    slack_shadow_channel: ChannelId | None = None
    # Asserts that the workspace has no guests and no externally shared channels. It applies only without
    # `slack_bot_token`: with a token, membership is checked through the Slack API.
    slack_no_guests: bool = False
