"""A client for the control API of the fake LiveKit server."""

import asyncio
import secrets

from tests.support.polling import wait_until


class FakeLiveKitClient:
    """Inspects jobs and SIP requests, answers ringing phones and drives simulated callers."""

    def __init__(self, client, callers=None):
        self._client = client
        self._callers = callers

    async def get_state(self):
        async with self._client.get("/fake") as response:
            return await response.json()

    async def set_workers_allowed(self, allowed):
        await self._client.put("/fake/workers", json=allowed, raise_for_status=True)

    async def wait_for_job_status(self, room):
        """Wait until the job of `room` ends, and return its status."""

        async def get_final_status():
            status = (await self.get_state())["jobs"].get(room)
            return status not in (None, "JS_PENDING", "JS_RUNNING") and status

        return await wait_until(get_final_status)

    async def place_calls(self, server, count):
        """Place `count` concurrent calls. Return, by room, the time of the first agent audio."""
        rooms = [f"burst-{secrets.token_hex(6)}" for _ in range(count)]
        for room in rooms:
            await self._client.put(f"/fake/callers/{room}", raise_for_status=True)
        await asyncio.gather(*(server.dispatch_agent(room, {}) for room in rooms))

        async def get_callers_if_all_greeted():
            callers = await self.get_callers(rooms)
            return all(caller["sounds"] for caller in callers.values()) and callers

        return {
            room: caller["sounds"][0][0]
            for room, caller in (await wait_until(get_callers_if_all_greeted)).items()
        }

    async def get_callers(self, rooms):
        callers = (await self.get_state())["callers"]
        return {room: callers[room] for room in rooms}

    async def send_caller_audio(self, room, pcm):
        await self._client.post(f"/fake/callers/{room}", data=pcm, raise_for_status=True)

    async def get_ringing_phones(self, number):
        return [phone for phone in (await self.get_state())["ringing"] if phone["to"] == number]

    async def pick_up(self, number):
        (phone,) = await wait_until(lambda: self.get_ringing_phones(number))
        return await self._callers.join(phone["token"])
