"""Implement `casebook doctor`, which runs the health checks."""

from pathlib import Path

import click

from indexer.knowledge_base import KnowledgeBase
from indexer.maintenance.checks import CheckResult, run_checks
from indexer.settings import read_settings
from kb.errors import CasebookError
from service.auth.tokens import TokenStore
from service.cli.bootstrap import open_knowledge_base
from service.cli.terminal.output import print_json, print_text
from service.http.settings import AccessSettings
from service.store.database import ActivityDatabase

_COLORS_BY_HEALTH = {"ok": None, "repaired": "green", "warning": "yellow", "fault": "red"}


@click.command("doctor")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.pass_obj
def check_health(data_directory: Path, as_json: bool) -> None:
    """Check the database, sources, model, indexes, disk and access. Exits with 1 on a fault."""
    try:
        knowledge_base = open_knowledge_base(data_directory)
        checks = [*run_checks(knowledge_base), _check_access(knowledge_base)]
    except CasebookError as error:
        checks = [CheckResult("database", "fault", str(error))]
    if as_json:
        print_json(checks)
    else:
        for check in checks:
            print_text(f"{check.health:<9}{check.name:<10}{check.detail}", fg=_COLORS_BY_HEALTH[check.health])
    if any(check.health == "fault" for check in checks):
        raise SystemExit(1)


def _check_access(knowledge_base: KnowledgeBase) -> CheckResult:
    """Return a check that summarises the tokens, public sources and loopback trust of `knowledge_base`."""
    try:
        settings = read_settings(AccessSettings, knowledge_base.data_directory)
        tokens = TokenStore(ActivityDatabase(knowledge_base)).list_tokens()
        public_names = sorted(knowledge_base.store.sources.get_public_scope().sources or ())
    except CasebookError as error:
        return CheckResult("access", "fault", str(error))
    active_token_count = sum(not token.revoked for token in tokens)
    summary = f"Live tokens: {active_token_count}. Public sources: {', '.join(public_names) or 'none'}."
    if settings.trust_loopback and settings.expects_proxy:
        warning = "With CASEBOOK_TRUST_LOOPBACK, anyone administers through a proxy that adds no header."
        return CheckResult("access", "warning", f"{summary} {warning}")
    is_loopback_trusted = settings.trust_loopback or not (tokens or settings.expects_proxy)
    loopback_status = "administers" if is_loopback_trusted else "needs a token too"
    return CheckResult("access", "ok", f"{summary} Loopback {loopback_status}.")


command = check_health
