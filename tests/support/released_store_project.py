"""The project whose calls are in tests/store/fixtures/schema_0002.sql."""

from datetime import date

from hookflash import Agent, App, Complete, Gather, Handoff, Memory


def create_app(*, is_reordered=False):
    fields = [Gather("number", "Number?", type="id", length=4), Gather("day", "Day?", type=date)]
    account = Agent("account", gather=fields)
    routes = [
        Handoff(account, when=condition, come_back=True, map={"number": name})
        for name, condition in [("source", "source IS NOT SET"), ("target", "target IS NOT SET")]
    ]
    transfer = Agent(
        "transfer",
        memory=[Memory("source"), Memory("target")],
        handoffs=routes[::-1] if is_reordered else routes,
        complete=[Complete(when="target IS SET", respond="From {{ source }} to {{ target }}.")],
    )
    return App(transfer, state={"verified": False})
