"""Read settings from `CASEBOOK_*` environment variables, or else from the data directory's `casebook.env`."""

from pathlib import Path
from typing import Any

from pydantic import SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from kb.errors import CasebookError

SETTINGS_FILE_NAME = "casebook.env"


class Settings(BaseSettings):
    """The base class of all settings. Each component declares the ones that it reads in a subclass."""

    model_config = SettingsConfigDict(
        env_prefix="CASEBOOK_",
        env_ignore_empty=True,
        env_file_encoding="utf-8-sig",
        extra="ignore",
        frozen=True,
    )


class TrackerSettings(Settings):
    """The credentials and API URLs of issue trackers."""

    github_token: SecretStr = SecretStr("")
    github_api_url: str = ""
    jira_token: SecretStr = SecretStr("")
    # The email address of the account that owns a Jira Cloud token.
    jira_user: str = ""


def read_settings[S: Settings](settings_class: type[S], data_directory: Path) -> S:
    """Return an instance of `settings_class` from the environment and the file in `data_directory`.

    Raise CasebookError, naming the variable, if a value is invalid.
    """
    # Passed as a dict because type checkers accept only the model's fields as keyword arguments.
    arguments: dict[str, Any] = {"_env_file": data_directory / SETTINGS_FILE_NAME}
    try:
        return settings_class(**arguments)
    except ValidationError as error:
        first_error = error.errors()[0]
        field_name = str(first_error["loc"][0])
        raise CasebookError(f"CASEBOOK_{field_name.upper()}: {first_error['msg']}.") from error
