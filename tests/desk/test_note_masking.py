from hookflash.graph.fields import MASK
from hookflash.store import desk_queries
from hookflash.testing import virtual_time
from tests.support.host_harness import open_host_harness


@virtual_time
async def test_card_number_in_a_note_for_another_worker_is_not_written_to_the_database(monkeypatch):
    messages, insert_message = [], desk_queries.insert_message

    def record_message(connection, message_id, worker_id, message):
        messages.append(message)
        insert_message(connection, message_id, worker_id, message)

    monkeypatch.setattr(desk_queries, "insert_message", record_message)
    async with open_host_harness() as local_node, open_host_harness() as remote_node:
        call = await local_node.place_call()
        await local_node.store.flush()
        await remote_node.perform_action(call, "note", "boss", text="Refund 4111 1111 1111 1111 today")
    assert messages[0]["request"]["action"]["arguments"]["text"] == f"Refund {MASK} today"
    assert call.get_escalation_details("note") == [{"user": "boss", "note": f"Refund {MASK} today"}]
