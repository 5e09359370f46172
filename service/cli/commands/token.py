"""Implement `casebook token`, which creates, lists and revokes access tokens."""

from pathlib import Path

import click

from service.auth.tokens import TokenStore
from service.cli.bootstrap import open_knowledge_base
from service.cli.terminal.output import print_json, print_text, print_warning
from service.store.database import ActivityDatabase


@click.group("token")
def manage_tokens() -> None:
    """Create, list and revoke the tokens that let people and programs in."""


@manage_tokens.command("create")
@click.argument("token_name", metavar="NAME")
@click.option("--admin", "is_admin", is_flag=True, help="May also curate, and read everyone's pastes.")
@click.option(
    "--source", "source_names", multiple=True, metavar="NAME", help="Reads only this source. Repeatable."
)
@click.pass_obj
def create_token(
    data_directory: Path, token_name: str, is_admin: bool, source_names: tuple[str, ...]
) -> None:
    """Print a new token, for reading unless --admin is given. NAME says whose it is."""
    knowledge_base = open_knowledge_base(data_directory)
    for source_name in source_names:
        # The lookup raises an error if no source has this name.
        knowledge_base.store.sources.get_source(source_name)
    token_store = TokenStore(ActivityDatabase(knowledge_base))
    print_text(token_store.create_token(token_name, is_admin=is_admin, sources=source_names))
    print_warning(
        "It is shown only this once. Send it as `Authorization: Bearer …`, or enter it at /sign-in."
    )
    if len(token_store.list_tokens()) == 1:
        print_warning(
            f"From now on, the private sources in {data_directory} need a token on this machine too."
        )


@manage_tokens.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.pass_obj
def list_tokens(data_directory: Path, as_json: bool) -> None:
    """List the tokens and what each may do."""
    tokens = TokenStore(ActivityDatabase(open_knowledge_base(data_directory))).list_tokens()
    if as_json:
        print_json(tokens)
        return
    for token in tokens:
        readable_sources = ", ".join(token.sources) or "every source"
        permissions = "administers" if token.is_admin else f"reads {readable_sources}"
        description = f"{token.name}: {permissions}; created {token.created}"
        if token.revoked:
            description += f"; revoked {token.revoked}"
        print_text(description, dim=bool(token.revoked))
    if not tokens:
        print_text("There are no tokens. `casebook token create NAME` makes one.")


@manage_tokens.command("revoke")
@click.argument("token_name", metavar="NAME")
@click.pass_obj
def revoke_token(data_directory: Path, token_name: str) -> None:
    """End a token, and the sign-ins made with it, on every running server."""
    TokenStore(ActivityDatabase(open_knowledge_base(data_directory))).revoke_token(token_name)
    print_text(f"Revoked {token_name}.")


command = manage_tokens
