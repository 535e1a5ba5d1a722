"""Routes that search, show, export and delete call records."""

import asyncio
from functools import partial

from aiohttp import hdrs, web
from pydantic import BaseModel, Field

from hookflash.store import deletion, history
from hookflash.store.errors import StoreError
from hookflash.store.export import ExportFormat, export_calls
from hookflash.store.files import get_recording_path
from hookflash.store.history import CallQuery
from hookflash.web.console.auth import get_store, record_audit_entry, require_role
from hookflash.web.console.requests import create_json_error, read_json, read_query

REGION = web.AppKey("region", str)
CONTENT_TYPES = {"csv": "text/csv; charset=utf-8", "jsonl": "application/x-ndjson"}

routes = web.RouteTableDef()


class ExportQuery(CallQuery):
    format: ExportFormat = "csv"


class TimelineQuery(BaseModel):
    after: int = Field(0, ge=0, lt=2**31)


class EraseCallerRequest(BaseModel):
    number: str = Field(max_length=200)


@routes.get("/api/calls")
async def list_calls(request: web.Request) -> web.Response:
    await require_role(request, "supervisor")
    search = partial(history.list_calls, query=read_query(request, CallQuery), region=request.app[REGION])
    return web.json_response(await get_store(request).read(search))


@routes.get("/api/calls/export", allow_head=False)
async def export_records(request: web.Request) -> web.StreamResponse:
    user = await require_role(request, "supervisor")
    query = read_query(request, ExportQuery)
    # Audit only the filter names, because their values may contain a caller's number or words.
    await record_audit_entry(
        request, user, "export", query.id, filters=sorted(query.model_fields_set - {"format"})
    )
    file_stem = f"call-{query.id}" if query.id and query.id.isascii() and query.id.isalnum() else "calls"
    response = web.StreamResponse(
        headers={
            hdrs.CONTENT_TYPE: CONTENT_TYPES[query.format],
            hdrs.CONTENT_DISPOSITION: f'attachment; filename="{file_stem}.{query.format}"',
        }
    )
    await response.prepare(request)
    try:
        async for chunk in export_calls(get_store(request), query, query.format, request.app[REGION]):
            await response.write(chunk)
    except StoreError as error:
        # The status is already sent. An unhandled exception drops the connection, so the download fails.
        raise RuntimeError("the export was aborted by a database error") from error
    return response


@routes.get("/api/calls/{id}")
async def get_timeline(request: web.Request) -> web.Response:
    await require_role(request, "supervisor")
    after = read_query(request, TimelineQuery).after
    query = partial(history.get_timeline, call_id=request.match_info["id"], after=after)
    return web.json_response(await get_store(request).read(query))


@routes.get("/api/calls/{id}/recording")
async def get_recording(request: web.Request) -> web.FileResponse:
    user, store = await require_role(request, "supervisor"), get_store(request)
    call = await store.read(partial(history.get_call, call_id=request.match_info["id"]))
    path = get_recording_path(store.settings.data_dir, call["id"])
    if not await asyncio.to_thread(path.exists):
        message = (
            "The recording is on another worker's disk." if call["recorded"] else "The call was not recorded."
        )
        raise create_json_error(web.HTTPNotFound, message)
    await record_audit_entry(request, user, "play_recording", call["id"])
    return web.FileResponse(path, headers={hdrs.CONTENT_TYPE: "audio/wav"})


@routes.delete("/api/calls/{id}")
async def delete_call(request: web.Request) -> web.Response:
    user, store = await require_role(request, "supervisor"), get_store(request)
    delete = partial(deletion.delete_call, store, request.match_info["id"], user.name)
    return web.json_response(await store.run_blocking(delete))


@routes.post("/api/callers/erase")
async def erase_caller(request: web.Request) -> web.Response:
    user, store = await require_role(request, "supervisor"), get_store(request)
    number = (await read_json(request, EraseCallerRequest)).number
    erase = partial(deletion.erase_caller, store, number, request.app[REGION], user.name)
    return web.json_response(await store.run_blocking(erase))
