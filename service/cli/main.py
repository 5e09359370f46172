"""Define the `casebook` command. A subcommand is a module in `service.cli.commands`, or an entry point."""

import pkgutil
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import click
import platformdirs

from kb.errors import CasebookError
from service import runtime
from service.cli import commands
from service.rendering.control_characters import strip_control_characters

ENTRY_POINT_GROUP = "casebook.commands"


class LazyCommandGroup(click.Group):
    """A command group that imports each subcommand on demand."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Configure the process, then run the command line."""
        runtime.configure_runtime()
        runtime.configure_output_encoding()
        # On Windows, Click would expand `*`, `~`, `$NAME` and `%NAME%` in a paste and in `run`'s command.
        return super().__call__(*args, windows_expand_args=False, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        """Return the sorted names of the built-in subcommands and of those from entry points."""
        return sorted({*self._list_builtin_commands(), *entry_points(group=ENTRY_POINT_GROUP).names})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Import and return the subcommand `cmd_name`, or return None if there is none."""
        if cmd_name in self._list_builtin_commands():
            command: click.Command = import_module(f"{commands.__name__}.{cmd_name}").command
            return command
        matching_entry_points = entry_points(group=ENTRY_POINT_GROUP, name=cmd_name)
        return next((entry_point.load() for entry_point in matching_entry_points), None)

    def invoke(self, ctx: click.Context) -> Any:
        """Run the subcommand, and report a CasebookError as a message with exit code 1."""
        try:
            return super().invoke(ctx)
        except CasebookError as error:
            raise click.ClickException(strip_control_characters(str(error))) from error

    def _list_builtin_commands(self) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]


@click.group(cls=LazyCommandGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--data",
    "data_directory",
    envvar="CASEBOOK_DATA",
    show_envvar=True,
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="The knowledge base's folder. By default it is in your user data directory.",
)
@click.version_option(package_name="casebook")
@click.pass_context
def main(context: click.Context, data_directory: Path | None) -> None:
    """Paste an error, get the cited fix."""
    context.obj = data_directory or platformdirs.user_data_path("casebook")
