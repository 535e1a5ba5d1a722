from contextlib import AsyncExitStack

import pytest

from hookflash.desk.host import CallHost
from hookflash.fleet.worker import Worker
from hookflash.store.settings import StoreSettings
from hookflash.store.store import Store
from tests.fleet import project
from tests.support.cli_process import CliProcess
from tests.support.livekit_fixtures import (  # noqa: F401
    callers,
    fake_livekit,
    livekit,
    livekit_environment,
    optional_fake_livekit,
)


@pytest.fixture
async def start_command(livekit_environment):  # noqa: F811
    """Starts `hookflash ARGUMENTS`. The output is printed, so pytest shows it if the test fails."""
    started = []
    async with AsyncExitStack() as running:

        async def start_command(*arguments, **environment):
            started.append(
                await running.enter_async_context(CliProcess(livekit_environment | environment, *arguments))
            )
            return started[-1]

        yield start_command
    for process in started:
        print(process.output)


@pytest.fixture
async def host(livekit, tmp_path):  # noqa: F811
    """A worker in this process."""
    async with (
        Store(StoreSettings(data_dir=tmp_path)) as store,
        CallHost(project.app, store=store, llm=False) as host,
        Worker(host, livekit),
    ):
        yield host
