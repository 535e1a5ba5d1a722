"""Records which worker is in each LiveKit room, so that the rooms of a dead worker can be recovered."""

import time

from sqlalchemy import bindparam, delete, select, update

from hookflash.store.store import Store
from hookflash.store.tables import rooms, workers

_DELETE_ROOM = delete(rooms).where(rooms.c.name == bindparam("room"))


class StoredRooms:
    def __init__(self, store: Store) -> None:
        self._store = store

    def register_room(self, room: str) -> None:
        row = {"name": room, "worker": self._store.worker_id, "claimed_until": 0.0}
        self._store.enqueue_write(self._store.build_upsert(rooms), row, key=(rooms.name, room))

    def unregister_room(self, room: str) -> None:
        self._store.enqueue_write(_DELETE_ROOM, {"room": room}, key=(rooms.name, room))

    async def claim_orphaned_rooms(self, seconds: float) -> list[str]:
        """Return the rooms of dead workers, and lease them to this process for `seconds`."""
        now = time.time()
        is_orphaned = rooms.c.worker.not_in(select(workers.c.id)) & (rooms.c.claimed_until < now)
        if await self._store.read(
            lambda connection: connection.scalar(select(rooms.c.name).where(is_orphaned))
        ):
            statement = (
                update(rooms).where(is_orphaned).values(claimed_until=now + seconds).returning(rooms.c.name)
            )
            return await self._store.write(lambda connection: list(connection.scalars(statement)))
        return []
