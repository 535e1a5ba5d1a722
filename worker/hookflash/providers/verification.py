"""Decides at start-up whether every agent has a working model, and replaces a default that fails."""

import asyncio
import logging
import os
from collections.abc import Collection
from itertools import pairwise

from hookflash.graph.errors import AuthorError
from hookflash.graph.graph import Graph
from hookflash.providers.defaults import (
    LOCAL_INSTALL_COMMAND,
    LOCAL_SPECS,
    OPENAI_SPECS,
    get_default_specs,
    list_candidates,
    replace_default,
)
from hookflash.providers.graph_specs import list_members, list_specs, uses_default
from hookflash.providers.models import ModelCache
from hookflash.providers.probes import ProbeFailure, probe_model
from hookflash.providers.specs import Kind, flatten_spec, parse_spec

logger = logging.getLogger(__name__)


async def verify_models(graph: Graph, models: ModelCache, kind: Kind) -> None:
    """Probe the hosted models of `kind`. A default that fails is replaced by the next candidate."""
    failures = await _probe_hosted_models(graph, models, kind)
    for default, replacement in pairwise(list_candidates(kind) if uses_default(graph, kind) else []):
        default_failures = [failure for spec, failure in failures.items() if spec.split(":")[0] == default]
        if any(failure.is_permanent for failure in default_failures):
            replace_default(kind, replacement)
        elif default_failures and replacement == getattr(LOCAL_SPECS, kind):
            replace_default(kind, (default, replacement))  # calls use `default` again when it recovers
        else:
            break
        failures |= await _probe_hosted_models(graph, models, kind, skipped_specs=failures)

    causes = [f"the {kind.upper()} {spec} failed: {failure.cause}" for spec, failure in failures.items()]
    # Without its LLM an agent still speaks, follows rules and escalates, so an outage there is not fatal.
    fatal = {spec: failure for spec, failure in failures.items() if kind != "llm" or failure.is_permanent}
    if failed_spec := _find_failed_spec(graph, kind, fatal):
        raise AuthorError("\n".join([*causes, _build_advice(kind, failed_spec[0])]))
    for cause in causes:
        logger.warning("%s", cause)
    if failures and kind != "llm" and uses_default(graph, kind):
        members = flatten_spec(getattr(get_default_specs(), kind))
        logger.warning("the default %s is %s", kind.upper(), ", then ".join(members))


async def _probe_hosted_models(
    graph: Graph, models: ModelCache, kind: Kind, *, skipped_specs: Collection[str] = ()
) -> dict[str, ProbeFailure]:
    names = {
        member: name
        for member in list_members(graph, kind)
        if isinstance(member, str) and member not in skipped_specs
        if (name := parse_spec(kind, member)).provider != "local"
    }
    probes = (probe_model(kind, name, models.get_model(kind, spec)) for spec, name in names.items())
    results = zip(names, await asyncio.gather(*probes), strict=True)
    return {spec: failure for spec, failure in results if failure}


def _find_failed_spec(graph: Graph, kind: Kind, failures: dict[str, ProbeFailure]) -> list[str] | None:
    """The members of the first agent's spec that has no working fallback."""
    specs = list_specs(graph, kind)
    return next((members for members in specs if all(member in failures for member in members)), None)


def _build_advice(kind: Kind, spec: str) -> str:
    setting = f"HOOKFLASH_{kind.upper()}"
    advice = [f"name a working model in {setting} or in the project's {kind}="]
    if parse_spec(kind, spec).provider == "openai":
        advice.insert(
            0, "check OPENAI_API_KEY" + (" and OPENAI_BASE_URL" if os.getenv("OPENAI_BASE_URL") else "")
        )
        if not spec.startswith(current := getattr(OPENAI_SPECS, kind)):
            advice[-1] += f", such as {current}"
    if kind == "llm":
        advice.append(f"set {setting}=none to run without a default LLM")
    else:
        advice.append(f"use {getattr(LOCAL_SPECS, kind)}: {LOCAL_INSTALL_COMMAND}")
    return "\n  ".join(["Do one of these:", *advice])
