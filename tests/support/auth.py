"""Credentials for the HTTP API."""

from functools import partial

from hookflash.store import users


async def create_auth_headers(store, name, role):
    await store.write(partial(users.add_user, name=name, role=role))
    token = await store.write(partial(users.issue_token, name=name, kind="api"))
    return {"Authorization": f"Bearer {token}"}
