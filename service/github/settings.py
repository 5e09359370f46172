"""Define the settings for GitHub webhooks and issue comments."""

from pydantic import SecretStr

from indexer.models.source_events import Source
from indexer.settings import TrackerSettings
from indexer.sources.trackers import locate_github


class GitHubSettings(TrackerSettings):
    """Configure the webhook's secret and the comments on new issues."""

    github_webhook_secret: SecretStr | None = None
    # The repositories whose new issues get a comment, as `owner/repo, host/owner/repo`.
    github_comment_on: str = ""
    # If true, comments are logged instead of posted.
    github_dry_run: bool = True

    def parse_comment_sources(self) -> list[Source]:
        """Return a Source for each repository in `github_comment_on`."""
        repository_names = self.github_comment_on.replace(",", " ").split()
        return [Source(*locate_github(f"github:{name.removeprefix('github:')}")) for name in repository_names]
