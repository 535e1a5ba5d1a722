"""A worker that prints the idempotency key of a payment, and is killed while the payment runs."""

import asyncio

from hookflash.store.store import Store
from hookflash.testing import ScriptedCall
from tests.support.payments import create_payment_agent, create_payment_tool


async def main():
    agent = create_payment_agent("rule", create_payment_tool(lambda key: print(key, flush=True), seconds=25))
    async with (
        Store() as store,
        ScriptedCall(agent, voice=False, thread_id="t", checkpoints=store.checkpoints) as call,
    ):
        await call.settle()
        await store.flush()
        await call.say("yes")


if __name__ == "__main__":
    asyncio.run(main())
