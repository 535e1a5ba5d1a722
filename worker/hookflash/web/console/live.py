"""The console's live API: the dashboard, agent availability, and actions on calls."""

import time
from typing import Any, cast, get_args
from weakref import WeakSet

from aiohttp import WSCloseCode, web
from aiohttp.typedefs import Handler

from hookflash.desk.api_models import Action, ActionArguments, ActionType, ApiModel, Availability, TextString
from hookflash.desk.control.action_router import ActionRouter
from hookflash.desk.control.actions import SUPERVISOR_ONLY_ACTIONS
from hookflash.desk.errors import ActionConflictError, ActionError, ActionNotFoundError
from hookflash.desk.host import CallHost
from hookflash.dialog.values.masking import mask_sensitive_numbers
from hookflash.store import desk_queries
from hookflash.store.users import User
from hookflash.web.console import live_audio
from hookflash.web.console.auth import record_audit_entry, require_role
from hookflash.web.console.dashboard import Dashboard
from hookflash.web.console.live_graph import serialize_route_graph
from hookflash.web.console.live_stream import DashboardStream
from hookflash.web.console.requests import read_json, read_query

POST_ACTIONS = [action_type for action_type in get_args(ActionType) if action_type != "describe"]
UNAUDITED_ACTIONS = ("leave", "say")
CALL_PATH = r"/api/live/calls/{id:[^/]{1,200}}"


class AvailabilityRequest(Availability):
    on_duty: bool


class CloseCallbackRequest(ApiModel):
    note: TextString = ""


def add_routes(app: web.Application, host: CallHost) -> None:
    if host.action_router is None:
        return
    api = LiveApi(host, host.action_router)
    app.middlewares.append(convert_action_errors)
    app.on_shutdown.append(api.close_streams)
    app.router.add_get("/api/live", api.get_dashboard)
    app.router.add_get("/api/live/stream", api.serve_stream)
    app.router.add_get("/api/live/graph", api.get_graph)
    app.router.add_put("/api/live/duty", api.set_availability)
    app.router.add_get(CALL_PATH, api.describe_call)
    app.router.add_get(CALL_PATH + "/audio", api.serve_audio)
    app.router.add_post(CALL_PATH + "/{verb}", api.perform_action)
    app.router.add_post("/api/live/callbacks/{id:[0-9a-f]+}/close", api.close_callback)


@web.middleware
async def convert_action_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except ActionError as error:
        return web.json_response({"error": str(error)}, status=error.status)


class LiveApi:
    def __init__(self, host: CallHost, action_router: ActionRouter) -> None:
        self._host = host
        self._action_router = action_router
        self._dashboard = Dashboard(host, action_router)
        self._streams: WeakSet[DashboardStream] = WeakSet()

    async def get_dashboard(self, request: web.Request) -> web.Response:
        user = await require_role(request, "agent")
        return web.json_response({"now": time.time(), **await self._dashboard.get_view(user)})

    async def serve_stream(self, request: web.Request) -> web.StreamResponse:
        stream = DashboardStream(self._dashboard, self._action_router, await require_role(request, "agent"))
        self._streams.add(stream)
        await stream.serve(request)
        return stream.socket

    async def close_streams(self, _: web.Application) -> None:
        for stream in list(self._streams):
            if stream.socket.prepared:
                await stream.socket.close(code=WSCloseCode.SERVICE_RESTART)

    async def get_graph(self, request: web.Request) -> web.Response:
        await require_role(request, "agent")
        return web.json_response(serialize_route_graph(self._host.graph))

    async def set_availability(self, request: web.Request) -> web.Response:
        user = await require_role(request, "agent")
        body = await read_json(request, AvailabilityRequest)
        availability = Availability(skills=body.skills, queues=body.queues)
        await self._dashboard.set_duty(user.name, availability if body.on_duty else None)
        return await self.get_dashboard(request)

    async def describe_call(self, request: web.Request) -> web.Response:
        user = await require_role(request, "agent")
        return web.json_response(
            await self._route_action(request, user, "describe", read_query(request, ActionArguments))
        )

    async def perform_action(self, request: web.Request) -> web.Response:
        action_type = cast(ActionType, request.match_info["verb"])
        user = await require_role(
            request, "supervisor" if action_type in SUPERVISOR_ONLY_ACTIONS else "agent"
        )
        if action_type not in POST_ACTIONS:
            raise ActionNotFoundError(f"there is no such action; the actions are: {', '.join(POST_ACTIONS)}")
        arguments = await read_json(request, ActionArguments)
        if action_type not in UNAUDITED_ACTIONS:
            audit_detail = {"agent": arguments.agent} if arguments.agent else {}
            await record_audit_entry(request, user, action_type, request.match_info["id"], **audit_detail)
        return web.json_response(await self._route_action(request, user, action_type, arguments))

    async def serve_audio(self, request: web.Request) -> web.StreamResponse:
        user = await require_role(request, "agent")
        call_id = request.match_info["id"]
        if call_id in self._host.calls:
            return await live_audio.connect_local_leg(request, self._host.websocket_legs, call_id, user)
        _, node_url = await self._action_router.locate_call(call_id)
        return await live_audio.relay_remote_leg(request, node_url)

    async def close_callback(self, request: web.Request) -> web.Response:
        user = await require_role(request, "agent")
        store, callback_id = self._action_router.store, request.match_info["id"]
        body = await read_json(request, CloseCallbackRequest)
        note = store.redaction.filter_text(mask_sensitive_numbers(body.note))
        closed = await store.write(
            lambda connection: desk_queries.close_callback(connection, callback_id, user.name, note)
        )
        if closed is None:
            raise ActionNotFoundError(f"no callback has the ID {callback_id!r}")
        if not closed:
            raise ActionConflictError("this callback is already closed")
        self._dashboard.invalidate()
        return web.json_response({})

    async def _route_action(
        self, request: web.Request, user: User, action_type: ActionType, arguments: ActionArguments
    ) -> dict[str, Any]:
        availability = (
            await self._dashboard.get_availability(user.name) if action_type == "accept" else Availability()
        )
        is_supervisor = user.role == "supervisor"
        action = Action(
            verb=action_type, user=user.name, supervisor=is_supervisor, duty=availability, arguments=arguments
        )
        return await self._action_router.perform_action(request.match_info["id"], action)
