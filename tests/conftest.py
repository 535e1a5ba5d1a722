"""Isolates tests from the shell's settings, groups CPU-heavy tests, and fails a CI run that has skips."""

import os

import pytest

SETTING_PREFIXES = ("OPENAI_", "HOOKFLASH_", "LIVEKIT_", "OTEL_")


def pop_settings():
    return {name: os.environ.pop(name) for name in list(os.environ) if name.startswith(SETTING_PREFIXES)}


SHELL_SETTINGS = pop_settings()
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="session")
def shell_settings():
    """The settings that the shell had, for the tests that can run against a real server."""
    return SHELL_SETTINGS


@pytest.fixture(autouse=True)
def isolated_settings(tmp_path_factory):
    """Gives each test its own data directory, and removes the settings that it adds to the environment."""
    previous_settings = pop_settings()
    os.environ.update({"HOOKFLASH_DATA_DIR": str(tmp_path_factory.mktemp("data")), **previous_settings})
    yield
    pop_settings()
    os.environ.update(previous_settings)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes(specs):
    """Passes the shell's settings to the workers, which start after they were removed from this process."""
    for spec in specs:
        spec.env.update(SHELL_SETTINGS)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Assigns all `cpu_heavy` and `latency_sensitive` tests to one worker under `--dist loadgroup`."""
    for item in items:
        if item.get_closest_marker("cpu_heavy") or item.get_closest_marker("latency_sensitive"):
            item.add_marker(pytest.mark.xdist_group("serial"))


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    skipped = reporter.stats.get("skipped", [])
    if skipped and os.getenv("CI") == "true":
        reporter.write_line(f"\nCI allows no skips, and there were {len(skipped)}.", red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
