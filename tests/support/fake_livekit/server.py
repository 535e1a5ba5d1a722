"""A fake of the parts of livekit-server and its SIP service that hookflash uses.

Run `python -m tests.support.fake_livekit.server ADDRESS/PREFIX PORT`, with the API key and secret in the
environment. It has no SIP stack. `/fake` lists each ringing phone with a token, and a test answers by
joining with that token. An address ending in 486 is busy. A transfer to one ending in 603 is declined.
"""

import asyncio
import base64
import gzip
import os
import sys
from ipaddress import ip_interface

import jwt
from aiohttp import web
from google.protobuf.json_format import MessageToDict
from livekit import api
from livekit.protocol import models, rtc, sip

from tests.support.fake_livekit.callers import SimulatedCaller
from tests.support.fake_livekit.peer import Peer
from tests.support.fake_livekit.rooms import Participant, Room, generate_sid
from tests.support.fake_livekit.workers import Dispatcher


class TwirpError(Exception):
    def __init__(self, status, code, **meta):
        self.response = web.json_response({"code": code, "msg": code, "meta": meta}, status=status)


class FakeLiveKitServer:
    def __init__(self, network):
        self.network = network
        self.rooms = {}
        self.ringing = {}
        self.callers = {}
        self.accepts_workers = True
        self.sip_requests = []
        self.dispatcher = Dispatcher(api.AccessToken)
        self._dispatch_tasks = set()
        self._methods = {
            "CreateDispatch": (api.CreateAgentDispatchRequest, self.create_dispatch),
            "ListRooms": (api.ListRoomsRequest, self.list_rooms),
            "ListDispatch": (api.ListAgentDispatchRequest, self.list_dispatches),
            "ListParticipants": (api.ListParticipantsRequest, self.list_participants),
            "DeleteRoom": (api.DeleteRoomRequest, self.delete_room),
            "CreateSIPParticipant": (api.CreateSIPParticipantRequest, self.dial),
            "TransferSIPParticipant": (api.TransferSIPParticipantRequest, self.transfer),
        }

    def create_app(self):
        app = web.Application()
        app.router.add_get("/agent", self.on_worker)
        app.router.add_get("/rtc/v1", self.on_participant)
        app.router.add_post("/twirp/{service}/{method}", self.on_api)
        app.router.add_get("/fake", self.on_inspect)
        app.router.add_put("/fake/workers", self.on_outage)
        app.router.add_put("/fake/callers/{room}", self.on_new_caller)
        app.router.add_post("/fake/callers/{room}", self.on_speech)
        return app

    def get_or_create_room(self, name):
        return self.rooms.setdefault(name, Room(name, self.dispatcher.terminate))

    def get_existing_room(self, name):
        if name not in self.rooms:
            raise TwirpError(404, "not_found")
        return self.rooms[name]

    async def on_worker(self, request):
        verify_token("agent", request)
        if not self.accepts_workers:
            raise web.HTTPBadGateway
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await self.dispatcher.serve(socket)
        return socket

    async def on_participant(self, request):
        claims = verify_token("roomJoin", request)
        wrapped = rtc.WrappedJoinRequest.FromString(
            base64.urlsafe_b64decode(request.query["join_request"] + "==")
        )
        join = gzip.decompress(wrapped.join_request) if wrapped.compression else wrapped.join_request
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        room = self.get_or_create_room(claims["video"]["room"])
        await Participant(room, socket, claims, Peer(self.network)).serve(rtc.JoinRequest.FromString(join))
        return socket

    async def on_api(self, request):
        verify_token(None, request)
        message, method = self._methods[request.match_info["method"]]
        try:
            reply = await method(message.FromString(await request.read()))
        except TwirpError as error:
            return error.response
        return web.Response(body=reply.SerializeToString(), content_type="application/protobuf")

    async def on_outage(self, request):
        self.accepts_workers = await request.json()
        for worker in list(self.dispatcher.workers):
            await worker.socket.close()
        return web.Response()

    async def on_new_caller(self, request):
        name = request.match_info["room"]
        self.callers[name] = SimulatedCaller(self.get_or_create_room(name))
        return web.Response()

    async def on_speech(self, request):
        self.callers[request.match_info["room"]].send_audio(await request.read())
        return web.Response()

    async def on_inspect(self, _):
        return web.json_response(
            {
                "ringing": list(self.ringing.values()),
                "sipRequests": self.sip_requests,
                "jobs": self.dispatcher.jobs,
                "callers": {
                    room: {"sounds": caller.peer.sounds, "turnEnds": caller.turn_ends}
                    for room, caller in self.callers.items()
                },
            }
        )

    async def create_dispatch(self, request):
        coroutine = self.dispatcher.dispatch(
            self.get_or_create_room(request.room).info, request.agent_name, request.metadata
        )
        self._dispatch_tasks.add(asyncio.create_task(coroutine))
        dispatch = api.AgentDispatch(
            id=generate_sid("AD"), room=request.room, agent_name=request.agent_name, metadata=request.metadata
        )
        self.rooms[request.room].dispatches.append(dispatch)
        return dispatch

    async def list_dispatches(self, request):
        return api.ListAgentDispatchResponse(agent_dispatches=self.get_existing_room(request.room).dispatches)

    async def list_participants(self, request):
        participants = self.get_existing_room(request.room).participants.values()
        return api.ListParticipantsResponse(participants=[participant.info for participant in participants])

    async def list_rooms(self, request):
        names = request.names or self.rooms
        return api.ListRoomsResponse(rooms=[self.rooms[name].info for name in names if name in self.rooms])

    async def delete_room(self, request):
        room = self.get_existing_room(request.room)
        del self.rooms[request.room]
        await self.dispatcher.terminate(request.room)
        for participant in list(room.participants.values()):
            await participant.remove(models.ROOM_DELETED)
        return api.DeleteRoomResponse()

    async def dial(self, request):
        self.sip_requests.append(MessageToDict(request))
        if "@" in request.sip_call_to or not (request.sip_trunk_id or request.trunk.hostname):
            raise TwirpError(400, "invalid_argument")
        if request.sip_call_to.endswith("486"):
            raise TwirpError(429, "resource_exhausted", sip_status_code="486")
        token = (
            api.AccessToken()
            .with_identity(request.participant_identity)
            .with_kind("sip")
            .with_attributes({"sip.callStatus": "active", "sip.phoneNumber": request.sip_call_to})
            .with_grants(api.VideoGrants(room_join=True, room=request.room_name))
        )
        room = self.get_or_create_room(request.room_name)
        self.ringing[room] = {"to": request.sip_call_to, "room": request.room_name, "token": token.to_jwt()}
        try:
            async with asyncio.timeout(request.ringing_timeout.seconds):
                while request.participant_identity not in room.participants:
                    if request.room_name not in self.rooms:
                        raise TwirpError(408, "canceled")
                    await asyncio.sleep(0.02)
        except TimeoutError:
            raise TwirpError(408, "deadline_exceeded") from None
        finally:
            del self.ringing[room]
        return sip.SIPParticipantInfo(participant_identity=request.participant_identity)

    async def transfer(self, request):
        self.sip_requests.append(MessageToDict(request))
        if not request.transfer_to.startswith(("sip:", "tel:")):
            raise TwirpError(400, "invalid_argument")
        status = sip.STS_TRANSFER_FAILED
        if not request.transfer_to.endswith("603"):
            status = sip.STS_TRANSFER_SUCCESSFUL
            await (
                self.rooms[request.room_name]
                .participants[request.participant_identity]
                .remove(models.CLIENT_INITIATED)
            )
        return sip.TransferSIPParticipantResponse(transfer_id=generate_sid("STR"), status=status)


def verify_token(grant, request):
    token = request.query.get("access_token") or request.headers.get("Authorization", "").removeprefix(
        "Bearer "
    )
    try:
        claims = jwt.decode(token, os.environ["LIVEKIT_API_SECRET"], ["HS256"])
    except jwt.InvalidTokenError:
        raise web.HTTPUnauthorized from None
    if grant and not claims["video"].get(grant):
        raise web.HTTPUnauthorized
    return claims


if __name__ == "__main__":
    interface = ip_interface(sys.argv[1])
    web.run_app(
        FakeLiveKitServer(interface.network).create_app(),
        host=str(interface.ip),
        port=int(sys.argv[2]),
        shutdown_timeout=0.1,
        print=lambda _: print("listening", flush=True),
    )
