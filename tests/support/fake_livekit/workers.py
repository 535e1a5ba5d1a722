"""The agent protocol: workers register, and are offered jobs, the least loaded first.

As in livekit-server, a job keeps its first outcome, and fails if its agent leaves the room while it runs.
"""

import asyncio
from contextlib import suppress

from livekit import api
from livekit.protocol import agent

from tests.support.fake_livekit.rooms import generate_sid


class Worker:
    def __init__(self, socket):
        self.socket = socket
        self.agent_name = None
        self.load = 0.0
        self.available = True

    async def send(self, **message):
        with suppress(ConnectionError):
            await self.socket.send_bytes(agent.ServerMessage(**message).SerializeToString())


class Dispatcher:
    def __init__(self, token_factory):
        self.workers = []
        self.jobs = {}
        """Room name -> the state of its latest job."""
        self._token_factory = token_factory
        self._answers = {}
        self._assigned = {}

    async def serve(self, socket):
        worker = Worker(socket)
        self.workers.append(worker)
        try:
            async for raw in socket:
                message = agent.WorkerMessage.FromString(raw.data)
                match message.WhichOneof("message"):
                    case "register":
                        worker.agent_name = message.register.agent_name
                        await worker.send(register=agent.RegisterWorkerResponse(worker_id=generate_sid("AW")))
                    case "update_worker":
                        worker.load = message.update_worker.load
                        worker.available = message.update_worker.status == agent.WS_AVAILABLE
                    case "availability":
                        self._answers.pop(message.availability.job_id).set_result(message.availability)
                    case "update_job":
                        self._update(message.update_job.job_id, message.update_job.status)
                    case "ping":
                        await worker.send(pong=agent.WorkerPong(last_timestamp=message.ping.timestamp))
        finally:
            self.workers.remove(worker)

    async def dispatch(self, room, agent_name, metadata):
        job = agent.Job(
            id=generate_sid("AJ"), type=agent.JT_ROOM, room=room, agent_name=agent_name, metadata=metadata
        )
        candidates = [
            worker for worker in self.workers if worker.agent_name == agent_name and worker.available
        ]
        for worker in sorted(candidates, key=lambda worker: worker.load):
            answered = self._answers[job.id] = asyncio.Future()
            await worker.send(availability=agent.AvailabilityRequest(job=job))
            answer = await answered
            if answer.available:
                self._assigned[job.id] = room.name, worker, answer.participant_identity
                self.jobs[room.name] = "JS_PENDING"
                await worker.send(
                    assignment=agent.JobAssignment(job=job, token=self._create_token(room, answer))
                )
                return
            if answer.terminate:
                break
        self.jobs[room.name] = "DECLINED"

    async def terminate(self, room_name, departed_identity=None):
        """End the jobs of a room that is deleted, or the job of a participant who has left it."""
        for job_id, (room, worker, identity) in list(self._assigned.items()):
            if room == room_name and departed_identity in (None, identity):
                self._update(job_id, agent.JS_FAILED if departed_identity else agent.JS_SUCCESS)
                await worker.send(termination=agent.JobTermination(job_id=job_id))

    def _update(self, job_id, status):
        if job_id in self._assigned:
            self.jobs[self._assigned[job_id][0]] = agent.JobStatus.Name(status)
            if status in (agent.JS_SUCCESS, agent.JS_FAILED):
                del self._assigned[job_id]

    def _create_token(self, room, answer):
        grants = api.VideoGrants(room_join=True, room=room.name, agent=True, can_update_own_metadata=True)
        token = self._token_factory().with_identity(answer.participant_identity).with_kind("agent")
        return token.with_attributes(dict(answer.participant_attributes)).with_grants(grants).to_jwt()
