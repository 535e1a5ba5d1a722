"""Console users and their tokens. Users sign in with a single-use link; there are no passwords."""

import re
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, delete, insert, or_, select, update
from sqlalchemy.exc import IntegrityError

from hookflash.store.digest import hash_secret
from hookflash.store.errors import ConflictError, InvalidRequestError, NotFoundError
from hookflash.store.tables import tokens, users

Role = Literal["agent", "supervisor"]
TokenKind = Literal["link", "session", "api"]

SECONDS_PER_DAY = 86_400
TOKEN_LIFETIME_SECONDS: dict[TokenKind, int] = {"link": SECONDS_PER_DAY, "session": 30 * SECONDS_PER_DAY}
INITIAL_USER_NAME = "admin"
USER_NAME_PATTERN = re.compile(r"[^\W_][\w.@-]{0,63}")


@dataclass(frozen=True)
class User:
    name: str
    role: Role


def add_user(connection: Connection, name: str, role: Role) -> User:
    if not USER_NAME_PATTERN.fullmatch(name):
        raise InvalidRequestError(
            "a user name starts with a letter or digit and has at most 64 letters, digits and . @ _ -"
        )
    try:
        with connection.begin_nested():
            connection.execute(insert(users).values(name=name, role=role, created_at=time.time()))
    except IntegrityError:
        raise ConflictError(f"a user named {name!r} already exists") from None
    return User(name, role)


def invite_user(connection: Connection, name: str, role: Role) -> str:
    add_user(connection, name, role)
    return issue_token(connection, name, "link")


def list_users(connection: Connection) -> list[dict[str, Any]]:
    return [
        {"name": row.name, "role": row.role, "createdAt": row.created_at, "lastLoginAt": row.last_login_at}
        for row in connection.execute(select(users).order_by(users.c.name))
    ]


def set_role(connection: Connection, name: str, role: Role) -> None:
    _require_user(connection, name)
    if role != "supervisor":
        _require_other_supervisor(connection, name)
    connection.execute(update(users).where(users.c.name == name).values(role=role))


def remove_user(connection: Connection, name: str) -> None:
    _require_other_supervisor(connection, name)
    revoke_tokens(connection, name)
    connection.execute(delete(users).where(users.c.name == name))


def issue_token(connection: Connection, name: str, kind: TokenKind) -> str:
    _require_user(connection, name)
    token, now = f"hf_{secrets.token_urlsafe(32)}", time.time()
    expires_at = now + TOKEN_LIFETIME_SECONDS[kind] if kind in TOKEN_LIFETIME_SECONDS else None
    connection.execute(delete(tokens).where(tokens.c.expires_at < now))
    connection.execute(
        insert(tokens).values(digest=hash_secret(token), user_name=name, kind=kind, expires_at=expires_at)
    )
    return token


def build_login_path(link_token: str) -> str:
    """Return the login URL's path.

    The token is in the fragment, so that access logs do not record it and link previews do not redeem it.
    """
    return f"/console#login={link_token}"


def revoke_token(connection: Connection, token: str) -> None:
    connection.execute(delete(tokens).where(tokens.c.digest == hash_secret(token)))


def revoke_tokens(connection: Connection, name: str) -> None:
    _require_user(connection, name)
    connection.execute(delete(tokens).where(tokens.c.user_name == name))


def find_user_by_token(connection: Connection, token: str, kind: TokenKind) -> User | None:
    query = select(users.c.name, users.c.role).join(tokens, tokens.c.user_name == users.c.name)
    row = connection.execute(query.where(*_build_token_conditions(token, kind))).first()
    return User(row.name, row.role) if row else None


def redeem_link(connection: Connection, link_token: str) -> str | None:
    """Exchange `link_token` for a session token, and revoke the user's other links."""
    name = connection.scalar(
        delete(tokens).where(*_build_token_conditions(link_token, "link")).returning(tokens.c.user_name)
    )
    if name is None:
        return None
    connection.execute(delete(tokens).where(tokens.c.user_name == name, tokens.c.kind == "link"))
    connection.execute(update(users).where(users.c.name == name).values(last_login_at=time.time()))
    return issue_token(connection, name, "session")


def issue_first_link_token(connection: Connection) -> str | None:
    """Return a link token for the initial supervisor, or None once access has been set up.

    Access is set up when a user has signed in, another user exists, or an API token exists.
    """
    existing_users = connection.execute(select(users.c.name, users.c.last_login_at).limit(2)).all()
    if not existing_users:
        with suppress(ConflictError):  # another node created the user concurrently
            add_user(connection, INITIAL_USER_NAME, "supervisor")
    elif [tuple(row) for row in existing_users] != [(INITIAL_USER_NAME, None)]:
        return None
    if connection.scalar(select(tokens.c.kind).where(tokens.c.kind == "api").limit(1)):
        return None
    return issue_token(connection, INITIAL_USER_NAME, "link")


def _build_token_conditions(token: str, kind: TokenKind) -> list[ColumnElement[bool]]:
    unexpired = or_(tokens.c.expires_at.is_(None), tokens.c.expires_at > time.time())
    return [tokens.c.digest == hash_secret(token), tokens.c.kind == kind, unexpired]


def _require_user(connection: Connection, name: str) -> None:
    if connection.scalar(select(users.c.name).where(users.c.name == name)) is None:
        raise NotFoundError(f"no user is named {name!r}")


def _require_other_supervisor(connection: Connection, name: str) -> None:
    supervisors = select(users.c.name).where(users.c.role == "supervisor").order_by(users.c.name)
    if connection.scalars(supervisors.with_for_update()).all() == [name]:
        raise ConflictError(f"{name} is the only supervisor; add another first")
