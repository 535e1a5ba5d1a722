"""The files in deploy/, as far as they can be checked without Docker or a cluster."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import kubernetes_validate
import pytest
import yaml
from dotenv import dotenv_values
from google.protobuf import json_format
from livekit import api
from typer.main import get_command

from hookflash.cli.main import app
from hookflash.lines.room.server import LiveKitSettings
from hookflash.web.settings import WebSettings

DEPLOY_DIRECTORY = Path(__file__).parents[2] / "deploy"
SECRETS = ("LIVEKIT_API_SECRET", "POSTGRES_PASSWORD", "REDIS_PASSWORD")
REQUIRED_SETTINGS = {
    "PUBLIC_IP": "203.0.113.10",
    "HOOKFLASH_LIVEKIT_PUBLIC_URL": "wss://livekit.example.com",
    **{name: f"{index}0123456789abcdef" * 2 for index, name in enumerate(SECRETS)},
}
KUBERNETES_DOCUMENTS = [
    document
    for name in yaml.safe_load((DEPLOY_DIRECTORY / "kubernetes/kustomization.yaml").read_text())["resources"]
    for document in yaml.safe_load_all((DEPLOY_DIRECTORY / "kubernetes" / name).read_text())
]


def is_runnable(program):
    return (
        shutil.which(program[0]) and not subprocess.run([*program, "version"], capture_output=True).returncode
    )


@pytest.fixture
def compose_config(tmp_path):
    program = next(filter(is_runnable, (["docker", "compose"], ["docker-compose"])), None)
    if program is None:
        pytest.skip("needs Docker Compose 2 (conda-forge: docker-compose)")
    directory = shutil.copytree(DEPLOY_DIRECTORY, tmp_path / "deploy", ignore=shutil.ignore_patterns(".env"))

    def render_config(name, settings):
        lines = (
            f"{key}={value}\n"
            for key, value in (dotenv_values(DEPLOY_DIRECTORY / "env.example") | settings).items()
        )
        (directory / ".env").write_text("".join(lines))
        command = [*program, "--file", directory / name, "config", "--format", "json"]
        return subprocess.run(command, capture_output=True, text=True, env={"PATH": os.environ["PATH"]})

    return render_config


def assert_valid_cli_arguments(arguments):
    get_command(app).commands[arguments[0]].make_context("hookflash", list(arguments[1:]))


def parse_duration_seconds(duration):
    minutes, rest = re.fullmatch(r"(\d+)m(\d+)s", duration).groups()
    return 60 * int(minutes) + int(rest)


@pytest.mark.parametrize(
    ("name", "settings"), [("compose.yaml", {}), ("compose.fleet.yaml", REQUIRED_SETTINGS)]
)
def test_compose_runs_real_commands_and_waits_for_the_drain(compose_config, name, settings):
    result = compose_config(name, settings)
    assert (result.returncode, result.stderr) == (0, "")
    built_services = [
        service for service in json.loads(result.stdout)["services"].values() if "build" in service
    ]
    assert built_services
    for service in built_services:
        assert_valid_cli_arguments(service["command"])
        assert parse_duration_seconds(service["stop_grace_period"]) > WebSettings().drain_seconds
        assert Path(service["build"]["additional_contexts"]["project"]).is_dir()


def test_fleet_services_share_the_same_secrets(compose_config, monkeypatch):
    services = json.loads(compose_config("compose.fleet.yaml", REQUIRED_SETTINGS).stdout)["services"]
    for name, value in services["worker"]["environment"].items():
        monkeypatch.setenv(name, value)
    worker = LiveKitSettings()
    livekit = services["livekit"]["environment"]
    assert yaml.safe_load(livekit["LIVEKIT_KEYS"]) == {worker.api_key: worker.api_secret.get_secret_value()}
    sip = yaml.safe_load(services["sip"]["environment"]["SIP_CONFIG_BODY"])
    assert sip["redis"] == yaml.safe_load(livekit["LIVEKIT_CONFIG"])["redis"]
    assert sip["redis"]["password"] == services["redis"]["command"][-1]
    assert sip["ws_url"] == worker.url


@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(compose_config, secret):
    result = compose_config("compose.fleet.yaml", {k: v for k, v in REQUIRED_SETTINGS.items() if k != secret})
    assert result.returncode != 0
    assert secret in result.stderr


@pytest.mark.parametrize(
    ("name", "request_type"),
    [
        ("inbound-trunk", api.CreateSIPInboundTrunkRequest),
        ("outbound-trunk", api.CreateSIPOutboundTrunkRequest),
        ("dispatch-rule", api.CreateSIPDispatchRuleRequest),
    ],
)
def test_sip_examples_are_requests_of_livekits_protocol(name, request_type):
    assert json_format.Parse((DEPLOY_DIRECTORY / f"sip/{name}.json").read_text(), request_type()).ListFields()


@pytest.mark.parametrize(
    "document", KUBERNETES_DOCUMENTS, ids=lambda d: f"{d['kind']}-{d['metadata']['name']}"
)
def test_kubernetes_manifests_match_the_schema(document):
    kubernetes_validate.validate(document, kubernetes_validate.latest_version(), strict=True)


def test_pods_run_real_commands_and_outlast_the_drain():
    (settings,) = [document["data"] for document in KUBERNETES_DOCUMENTS if document["kind"] == "ConfigMap"]
    pods = [
        document["spec"]["template"]["spec"]
        for document in KUBERNETES_DOCUMENTS
        if document["kind"] == "Deployment"
    ]
    assert len(pods) == 2
    for pod in pods:
        assert_valid_cli_arguments(pod["containers"][0]["args"])
        assert pod["terminationGracePeriodSeconds"] > int(settings["HOOKFLASH_DRAIN_SECONDS"])
