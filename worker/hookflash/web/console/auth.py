"""Authentication, authorization and audit logging for the console API.

The session cookie is safe from CSRF because `web.security_middleware` rejects foreign origins.
"""

from typing import Any

from aiohttp import hdrs, web
from pydantic import BaseModel
from sqlalchemy import Connection

from hookflash.store import users
from hookflash.store.audit import add_audit_entry
from hookflash.store.store import Store
from hookflash.store.users import Role, User
from hookflash.web.console.requests import create_json_error, read_json

STORE = web.AppKey("store", Store)
COOKIE = "hookflash_session"

routes = web.RouteTableDef()


def get_store(request: web.Request) -> Store:
    if STORE not in request.config_dict:
        raise create_json_error(
            web.HTTPServiceUnavailable, "This server has no store, so it has no users or records."
        )
    return request.config_dict[STORE]


def get_bearer_token(request: web.Request) -> str | None:
    scheme, _, token = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


async def require_role(request: web.Request, role: Role) -> User:
    """Return the authenticated user, who must have `role`. A supervisor also has the agent role."""
    user = None
    if bearer := get_bearer_token(request):
        user = await get_store(request).read(
            lambda connection: users.find_user_by_token(connection, bearer, "api")
        )
    elif cookie := request.cookies.get(COOKIE):
        user = await get_store(request).read(
            lambda connection: users.find_user_by_token(connection, cookie, "session")
        )
    if user is None:
        error = create_json_error(
            web.HTTPUnauthorized, "Sign in with a login link, or send a valid bearer token."
        )
        error.headers[hdrs.WWW_AUTHENTICATE] = "Bearer"
        raise error
    if role == "supervisor" and user.role != "supervisor":
        raise create_json_error(web.HTTPForbidden, "Only a supervisor may do this.")
    return user


async def record_audit_entry(
    request: web.Request, user: User, action: str, call_id: str | None = None, **detail: Any
) -> None:
    """Write an audit entry. Call this before the action, so that a failed write prevents it."""
    await get_store(request).write(
        lambda connection: add_audit_entry(connection, user.name, action, call_id, **detail)
    )


async def create_first_login_link(store: Store, base_url: str) -> str | None:
    token = await store.write(users.issue_first_link_token)
    return base_url.rstrip("/") + users.build_login_path(token) if token else None


class LoginRequest(BaseModel):
    token: str


@routes.post("/api/login")
async def log_in(request: web.Request) -> web.Response:
    link_token, store = (await read_json(request, LoginRequest)).token, get_store(request)
    # Validate with a read first, so that unauthenticated requests cannot take the database's write lock.
    user = await store.read(lambda connection: users.find_user_by_token(connection, link_token, "link"))
    session_token = (
        await store.write(lambda connection: _create_session(connection, user, link_token)) if user else None
    )
    if not user or not session_token:
        raise create_json_error(
            web.HTTPUnauthorized, "This login link has been used or has expired. Ask for a new one."
        )
    response = web.json_response({"name": user.name, "role": user.role})
    response.set_cookie(
        COOKIE,
        session_token,
        max_age=users.TOKEN_LIFETIME_SECONDS["session"],
        httponly=True,
        samesite="Strict",
        secure=request.secure or request.headers.get(hdrs.ORIGIN, "").startswith("https:"),
    )
    return response


def _create_session(connection: Connection, user: User, link_token: str) -> str | None:
    if session_token := users.redeem_link(connection, link_token):
        add_audit_entry(connection, user.name, "login")
    return session_token


@routes.post("/api/logout")
async def log_out(request: web.Request) -> web.Response:
    await require_role(request, "agent")
    token = get_bearer_token(request) or request.cookies[COOKIE]
    await get_store(request).write(lambda connection: users.revoke_token(connection, token))
    response = web.json_response({})
    response.del_cookie(COOKIE)
    return response


@routes.get("/api/me")
async def get_current_user(request: web.Request) -> web.Response:
    user = await require_role(request, "agent")
    return web.json_response({"name": user.name, "role": user.role})
