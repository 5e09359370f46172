"""Implement `casebook add`, which registers sources and indexes them."""

from pathlib import Path

import click

from indexer.models.source_events import Source
from indexer.sources import locate_source, reject_url_credentials
from kb.errors import CasebookError
from service.cli.bootstrap import STARTER_SOURCE, open_knowledge_base
from service.cli.terminal.output import print_reports, show_progress


@click.command("add")
@click.argument("source_arguments", metavar="SOURCE...", nargs=-1, required=True)
@click.option("--name", help="What to call the source. By default, its file, folder or repository name.")
@click.option("--base-url", help="Where the files are published, for citations.")
@click.option("--label", "labels", multiple=True, help="GitHub: only issues with this label. Repeatable.")
@click.option("--state", type=click.Choice(["open", "closed"]), help="GitHub: only issues in this state.")
@click.option("--jql", help="Jira: which issues to read.")
@click.option(
    "--public/--private",
    default=None,
    help="Whether anyone may see it. A new source is private, except builtin:neuron.",
)
@click.pass_obj
def add_sources(
    data_directory: Path,
    source_arguments: tuple[str, ...],
    name: str | None,
    base_url: str | None,
    labels: tuple[str, ...],
    state: str | None,
    jql: str | None,
    public: bool | None,
) -> None:
    """Index a folder, file, export, archive, git URL or live tracker.

    SOURCE is a path, a git URL, github:owner/repo, jira:https://host or builtin:neuron. pushed:NAME makes an
    empty source for another tool to fill through the API. Adding a source again syncs it, and changes the
    options that are given.
    """
    if name and len(source_arguments) > 1:
        raise click.UsageError("--name names one source; add the others separately.")
    reject_url_credentials(base_url or "")
    default_names_by_location = {
        location: default_name for default_name, location in map(locate_source, source_arguments)
    }
    knowledge_base = open_knowledge_base(data_directory)
    sources_by_name = {
        record.source.name: record.source for record in knowledge_base.store.sources.list_sources()
    }
    added_sources = []
    for location, default_name in default_names_by_location.items():
        source_name = name or _choose_source_name(default_name, location, sources_by_name)
        default_source = Source(source_name, location, public=location == STARTER_SOURCE.location)
        base_source = sources_by_name.get(source_name, default_source)
        if base_source.location != location:
            raise CasebookError(
                f'"{source_name}" already names {base_source.location}. Remove it, or choose another --name.'
            )
        source = Source(
            source_name,
            location,
            base_url=base_url or base_source.base_url,
            labels=labels or base_source.labels,
            state=state or base_source.state,
            jql=jql or base_source.jql,
            public=base_source.public if public is None else public,
        )
        sources_by_name[source_name] = source
        added_sources.append(source)
    with show_progress() as progress:
        reports = knowledge_base.add_sources(added_sources, progress)
    print_reports(reports)


def _choose_source_name(default_name: str, location: str, sources_by_name: dict[str, Source]) -> str:
    """Return the name of the source at `location`, or else `default_name`, numbered if it is in use."""
    for name, source in sources_by_name.items():
        if source.location == location:
            return name
    name = default_name
    suffix = 2
    while name in sources_by_name:
        name = f"{default_name}-{suffix}"
        suffix += 1
    return name


command = add_sources
