"""Dials and transfers phone calls through LiveKit's SIP service."""

import logging
import math
import re

import aiohttp
from google.protobuf.duration_pb2 import Duration
from livekit import api, rtc
from livekit.protocol import sip

from hookflash.graph.calls import Caller
from hookflash.graph.errors import AuthorError
from hookflash.lines.line import DialOutcome, TransferOutcome
from hookflash.lines.room.server import API_ERRORS, LiveKitServer
from hookflash.lines.telephony import get_dial_outcome, parse_phone_number

logger = logging.getLogger(__name__)

PHONE_IDENTITY = "phone"
TRANSFER_TIMEOUT_SECONDS = 30
MAX_RING_SECONDS = 80
"""LiveKit's limit."""
_HEADER_PREFIX = "sip.h."
_URI = re.compile(r"(?P<scheme>sips?):(?P<user>[^@;]+)@(?P<host>[^@;?]+)(?:;transport=(?P<transport>\w+))?")
_TRANSPORTS = {"udp": sip.SIP_TRANSPORT_UDP, "tcp": sip.SIP_TRANSPORT_TCP, "tls": sip.SIP_TRANSPORT_TLS}


def is_phone(participant: rtc.RemoteParticipant) -> bool:
    return participant.kind == rtc.ParticipantKind.PARTICIPANT_KIND_SIP


def is_ringing(participant: rtc.RemoteParticipant) -> bool:
    return is_phone(participant) and participant.attributes.get("sip.callStatus") in ("dialing", "ringing")


def get_caller(participant: rtc.RemoteParticipant) -> Caller:
    """Trust `sip.*` attributes only on a SIP participant, because a browser can set its own."""
    if not is_phone(participant):
        return Caller(name=participant.name or None)
    attributes = participant.attributes
    return Caller(
        number=attributes.get("sip.phoneNumber"),
        dialled=None if participant.identity == PHONE_IDENTITY else attributes.get("sip.trunkPhoneNumber"),
        headers={
            name.removeprefix(_HEADER_PREFIX): value
            for name, value in attributes.items()
            if name.startswith("sip.")
        },
    )


def build_dial_request(
    server: LiveKitServer, address: str, timeout: float
) -> api.CreateSIPParticipantRequest:
    """A number is dialed through the trunk. A SIP URI is dialed directly, without trunk credentials."""
    request = api.CreateSIPParticipantRequest(
        participant_identity=PHONE_IDENTITY,
        wait_until_answered=True,
        ringing_timeout=Duration(seconds=min(math.ceil(timeout), MAX_RING_SECONDS)),
    )
    if uri := _URI.fullmatch(address):
        transport = "tls" if uri["scheme"] == "sips" else (uri["transport"] or "").lower()
        request.sip_call_to = uri["user"]
        request.sip_number = server.settings.agent_name
        request.trunk.hostname = uri["host"]
        request.trunk.transport = _TRANSPORTS.get(transport, sip.SIP_TRANSPORT_AUTO)
        return request
    request.sip_call_to = parse_phone_number(address)
    if server.settings.trunk_id is None:
        raise AuthorError(f"dialling the number {address!r} needs a trunk: set HOOKFLASH_LIVEKIT_TRUNK_ID")
    request.sip_trunk_id = server.settings.trunk_id
    return request


async def dial_participant(server: LiveKitServer, request: api.CreateSIPParticipantRequest) -> DialOutcome:
    try:
        await server.api.sip.create_sip_participant(request)
    except api.ServerError as error:
        if isinstance(error, api.SipCallError) and (status := error.sip_status_code):
            return get_dial_outcome(status)
        if error.code in (api.ServerErrorCode.DEADLINE_EXCEEDED, api.ServerErrorCode.CANCELED):
            return "no_answer"
        logger.warning("LiveKit could not place the call: %s", error)
        return "failed"
    except aiohttp.ClientConnectorError as error:
        logger.warning("LiveKit could not place the call: %s", error)
        return "failed"
    except API_ERRORS:
        return "unknown"
    return "answered"


async def transfer_participant(
    server: LiveKitServer, room: str, identity: str, address: str
) -> TransferOutcome:
    request = api.TransferSIPParticipantRequest(
        room_name=room,
        participant_identity=identity,
        transfer_to=address
        if address.startswith(("sip:", "sips:"))
        else f"tel:{parse_phone_number(address)}",
        ringing_timeout=Duration(seconds=TRANSFER_TIMEOUT_SECONDS),
    )
    try:
        response = await server.api.sip.transfer_sip_participant(request)
    except api.ServerError as error:
        logger.info("a transfer failed: %s", error)
        return "unknown" if error.code == api.ServerErrorCode.DEADLINE_EXCEEDED else "refused"
    except API_ERRORS:
        return "unknown"
    # A failure may be a status. An older server returns an empty response, and only on success.
    if response.status == sip.STS_TRANSFER_FAILED:
        return "refused"
    if response.status == sip.STS_TRANSFER_ONGOING and response.transfer_id:
        return "unknown"
    return "transferred"
