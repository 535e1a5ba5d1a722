"""Routes that manage users and show the audit log."""

from functools import partial

from aiohttp import web
from pydantic import BaseModel

from hookflash.store import users
from hookflash.store.audit import AuditQuery, add_auditing, list_audit_entries
from hookflash.store.users import Role
from hookflash.web.console.auth import get_store, require_role
from hookflash.web.console.requests import read_json, read_query

routes = web.RouteTableDef()


class CreateUserRequest(BaseModel):
    name: str
    role: Role


class SetRoleRequest(BaseModel):
    role: Role


@routes.get("/api/users")
async def list_users(request: web.Request) -> web.Response:
    await require_role(request, "supervisor")
    return web.json_response({"users": await get_store(request).read(users.list_users)})


@routes.post("/api/users")
async def add_user(request: web.Request) -> web.Response:
    supervisor = await require_role(request, "supervisor")
    body = await read_json(request, CreateUserRequest)
    invite = partial(users.invite_user, name=body.name, role=body.role)
    token = await get_store(request).write(
        add_auditing(invite, supervisor.name, "add_user", **body.model_dump())
    )
    return web.json_response({**body.model_dump(), "link": users.build_login_path(token)}, status=201)


@routes.patch("/api/users/{name}")
async def set_role(request: web.Request) -> web.Response:
    supervisor, name = await require_role(request, "supervisor"), request.match_info["name"]
    role = (await read_json(request, SetRoleRequest)).role
    change = partial(users.set_role, name=name, role=role)
    await get_store(request).write(add_auditing(change, supervisor.name, "set_role", name=name, role=role))
    return web.json_response({})


@routes.delete("/api/users/{name}")
async def remove_user(request: web.Request) -> web.Response:
    supervisor, name = await require_role(request, "supervisor"), request.match_info["name"]
    await get_store(request).write(
        add_auditing(partial(users.remove_user, name=name), supervisor.name, "remove_user", name=name)
    )
    return web.json_response({})


@routes.post("/api/users/{name}/link")
async def issue_link(request: web.Request) -> web.Response:
    supervisor, name = await require_role(request, "supervisor"), request.match_info["name"]
    issue = partial(users.issue_token, name=name, kind="link")
    token = await get_store(request).write(add_auditing(issue, supervisor.name, "issue_link", name=name))
    return web.json_response({"link": users.build_login_path(token)})


@routes.get("/api/audit")
async def get_audit_log(request: web.Request) -> web.Response:
    await require_role(request, "supervisor")
    query = read_query(request, AuditQuery)
    return web.json_response(await get_store(request).read(partial(list_audit_entries, query=query)))
