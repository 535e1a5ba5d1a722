"""An in-memory checkpoint store."""

import json


class InMemoryCheckpointStore:
    """Serializes snapshots to JSON, as the database store does."""

    def __init__(self):
        self.snapshots = []
        """Every saved snapshot, oldest first."""
        self.json_by_thread = {}

    async def load(self, thread_id):
        return json.loads(self.json_by_thread.get(thread_id, "null"))

    def save(self, thread_id, call_id, snapshot):
        self.snapshots.append(snapshot)
        self.json_by_thread[thread_id] = json.dumps(snapshot)
