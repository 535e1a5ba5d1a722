"""`hookflash users`: manage console and API users."""

import os
from collections.abc import Callable
from enum import StrEnum
from functools import partial
from typing import Annotated, Any, TypeVar

import typer

from hookflash.cli.records import CLI_USER_NAME, print_table, run_with_store

T = TypeVar("T")

app = typer.Typer(help="Manage who may use the console and the API.", no_args_is_help=True)


class Role(StrEnum):
    agent = "agent"
    supervisor = "supervisor"


UrlOption = Annotated[
    str | None,
    typer.Option(
        help="The server's address.", show_default="HOOKFLASH_PUBLIC_URL, else http://localhost:8080"
    ),
]


@app.command("list")
def list_users() -> None:
    """List all users with their role and last login."""
    from hookflash.store import users
    from hookflash.store.export import format_iso_time

    stored_users = run_with_store(lambda store: store.read(users.list_users))
    rows = [
        (user["name"], user["role"], format_iso_time(user["lastLoginAt"]) or "never") for user in stored_users
    ]
    print_table([("NAME", "ROLE", "LAST LOGIN"), *rows])


@app.command("add")
def add_user(name: str, role: Role = Role.agent, url: UrlOption = None) -> None:
    """Add a user and print their login link."""
    from hookflash.store import users

    _print_link(_apply_audited_change("add_user", users.invite_user, name=name, role=role.value), url)


@app.command("link")
def issue_link(name: str, url: UrlOption = None) -> None:
    """Print a single-use login link that is valid for one day."""
    from hookflash.store import users

    _print_link(_apply_audited_change("issue_link", partial(users.issue_token, kind="link"), name=name), url)


@app.command("token")
def issue_api_token(name: str) -> None:
    """Print a new bearer token for the HTTP API. It cannot be shown again."""
    from hookflash.store import users

    typer.echo(_apply_audited_change("issue_token", partial(users.issue_token, kind="api"), name=name))


@app.command("role")
def set_role(name: str, role: Role) -> None:
    """Change a user's role."""
    from hookflash.store import users

    _apply_audited_change("set_role", users.set_role, name=name, role=role.value)
    typer.echo(f"{name} now has the role {role}.")


@app.command("revoke")
def revoke_tokens(name: str) -> None:
    """Revoke all of a user's sessions, links and tokens."""
    from hookflash.store import users

    _apply_audited_change("revoke_tokens", users.revoke_tokens, name=name)
    typer.echo(f"{name} is signed out everywhere.")


@app.command("remove")
def remove_user(name: str) -> None:
    """Remove a user. Their entries in the audit log stay."""
    from hookflash.store import users

    _apply_audited_change("remove_user", users.remove_user, name=name)
    typer.echo(f"{name} is removed.")


def _apply_audited_change(action: str, change: Callable[..., T], **arguments: Any) -> T:
    from hookflash.store.audit import add_auditing

    query = add_auditing(partial(change, **arguments), CLI_USER_NAME, action, **arguments)
    return run_with_store(lambda store: store.write(query), create=action == "add_user")


def _print_link(link_token: str, url: str | None) -> None:
    from hookflash.store.users import build_login_path

    base_url = url or os.environ.get("HOOKFLASH_PUBLIC_URL") or "http://localhost:8080"
    typer.echo(base_url.rstrip("/") + build_login_path(link_token))
