"""Downloads and converts the local models while an image is built, so that a container starts offline."""

import asyncio

from hookflash.project.loading import load_project
from hookflash.session.warmup import warm_up

if __name__ == "__main__":
    asyncio.run(warm_up(load_project(None)))
