"""Parses API requests, and builds JSON error responses."""

import json
import logging
from typing import TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, ValidationError

from hookflash.store.errors import ConflictError, InvalidRequestError, NotFoundError, StoreError

logger = logging.getLogger(__name__)

Model = TypeVar("Model", bound=BaseModel)

MAX_BODY_BYTES = 64 * 1024
HTTP_STATUS_BY_ERROR = {InvalidRequestError: 400, NotFoundError: 404, ConflictError: 409}


def create_json_error(error_type: type[web.HTTPError], message: str) -> web.HTTPError:
    return error_type(text=json.dumps({"error": message}), content_type="application/json")


async def read_json(request: web.Request, model: type[Model]) -> Model:
    body = b""
    async for chunk in request.content.iter_any():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise web.HTTPRequestEntityTooLarge(
                MAX_BODY_BYTES,
                len(body),
                text=json.dumps({"error": f"The body is larger than {MAX_BODY_BYTES} bytes."}),
                content_type="application/json",
            )
    try:
        return model.model_validate_json(body or b"{}")
    except ValidationError as error:
        raise _create_bad_request(error) from None


def read_query(request: web.Request, model: type[Model]) -> Model:
    try:
        return model.model_validate({name: value for name, value in request.query.items() if value})
    except ValidationError as error:
        raise _create_bad_request(error) from None


def _create_bad_request(error: ValidationError) -> web.HTTPError:
    messages = [
        f"{'.'.join(map(str, detail['loc'])) or 'body'}: {detail['msg']}" for detail in error.errors()
    ]
    return create_json_error(web.HTTPBadRequest, "; ".join(messages[:5]))


@web.middleware
async def convert_store_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (InvalidRequestError, NotFoundError, ConflictError) as error:
        return web.json_response({"error": str(error)}, status=HTTP_STATUS_BY_ERROR[type(error)])
    except StoreError as error:
        logger.error("%s", error)  # the message names the database, so it is not sent to the client
        raise create_json_error(
            web.HTTPServiceUnavailable, "The database is not available. Try again."
        ) from error
