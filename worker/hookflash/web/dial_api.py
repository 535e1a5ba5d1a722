"""`POST /api/dial`: place a call that an agent then handles."""

from typing import Any

from aiohttp import web
from pydantic import BaseModel, ConfigDict, Field

from hookflash.desk.host import CallHost, CallRefused
from hookflash.graph.destinations import resolve_destination
from hookflash.graph.errors import AuthorError, HandoffError
from hookflash.web.console.auth import record_audit_entry, require_role
from hookflash.web.console.requests import create_json_error, read_json


class DialRequest(BaseModel):
    """There is no `state` field: `requires=` trusts the state, so only project code may set it."""

    model_config = ConfigDict(extra="forbid")

    to: str = Field(min_length=1, max_length=256)
    agent: str | None = None
    payload: dict[str, Any] | None = None
    timeout: float = Field(30, gt=0, le=120)


def add_routes(app: web.Application, host: CallHost) -> None:
    async def handle_dial(request: web.Request) -> web.Response:
        user = await require_role(request, "supervisor")
        body = await read_json(request, DialRequest)
        try:
            resolve_destination(host.graph.app, body.to)
        except AuthorError as error:
            raise create_json_error(web.HTTPForbidden, str(error)) from error
        if host.dialer is None:
            raise create_json_error(web.HTTPServiceUnavailable, "Outbound calls require the --sip option.")

        await record_audit_entry(request, user, "dial", to=body.to)
        try:
            result = await host.place_call(
                body.to, entry=body.agent, payload=body.payload, timeout=body.timeout
            )
        except (AuthorError, HandoffError) as error:
            raise create_json_error(web.HTTPBadRequest, str(error)) from error
        except CallRefused as error:
            raise create_json_error(web.HTTPServiceUnavailable, f"No call was placed: {error}.") from error
        return web.json_response({"outcome": result.outcome, "callId": result.call_id})

    app.router.add_post("/api/dial", handle_dial)
