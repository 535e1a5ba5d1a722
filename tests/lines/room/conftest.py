from tests.support.livekit_fixtures import (  # noqa: F401
    callers,
    fake_livekit,
    livekit,
    livekit_environment,
    optional_fake_livekit,
)
