"""Schemathesis against the OpenAPI document: no 5xx, and no answer that the document rules out.

No generated address can be contacted. Every operation that stores the address of a webhook, an
ntfy topic or a push subscription, or sends to one, is left out, because a generated rule could send
to a stored one too. The only stored addresses are those of this test's own loopback server.
"""

import asyncio
import json
import re
import sys

import pytest
from support import deployments
from support.people import World
from support.seed_building import seed_building
from support.seed_data import seed_home

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

SEED = 1
EXAMPLES = 12
CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "negative_data_rejection",
)
CAN_SEND = re.compile(r"(POST|PATCH|PUT) .*/(webhooks|ntfy-topics)\b|POST .*/push/subscriptions\b")
ENDS_THE_RUN = {"POST /api/v1/auth/logout", "DELETE /api/v1/sessions/{session_id}"}
ADDRESS_FIELD = re.compile(r"ur[li]|host|address|endpoint", re.IGNORECASE)


def field_names(schema, document):
    """Of a schema and all that it refers to. A rule's conditions refer to themselves."""
    names, waiting, unvisited = set(), [schema], dict(document["components"]["schemas"])
    while waiting:
        if isinstance(part := waiting.pop(), list):
            waiting += part
        elif isinstance(part, dict):
            names |= set(part.get("properties", ()))
            waiting += [*part.values(), unvisited.pop(part.get("$ref", "").split("/")[-1], None)]
    return names


def harmless_operations(document):
    names = []
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            name = f"{method.upper()} {path}"
            if not CAN_SEND.match(name) and name not in ENDS_THE_RUN:
                fields = field_names(operation.get("requestBody"), document)
                assert not any(map(ADDRESS_FIELD.search, fields)), f"Add {name} to CAN_SEND."
                names.append(name)
    return names


def recursive_operations(document):
    """Those that take a rule. Listing the edge cases of a body that nests itself never ends."""
    return [
        f"{method.upper()} {path}"
        for path, operations in document["paths"].items()
        for method, operation in operations.items()
        if "conditions" in field_names(operation.get("requestBody"), document)
    ]


async def fuzz(person, names, ids, folder, phases="coverage,fuzzing", examples=EXAMPLES):
    """With real ids in the paths, so that requests get past the 404 and reach their handlers."""
    config = folder / "schemathesis.toml"
    lines = [f'"path.{key}" = {json.dumps(value)}' for key, value in ids.items()]
    config.write_text("\n".join(["[parameters]", *lines, ""]))
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "schemathesis.cli"),
        *("--config-file", config, "--no-color"),
        *("run", f"{person.world.deployment.url}/openapi.json"),
        *("--header", f"Authorization: Bearer {person.token}"),
        *("--checks", ",".join(CHECKS), "--phases", phases),
        *("--seed", str(SEED), "--max-examples", str(examples), "--generation-database", "none"),
        *("--max-redirects", "0", "--suppress-health-check", "all", "--no-shrink"),
        *(argument for name in names for argument in ("--include-name", name)),
        cwd=folder,
        env=deployments.environment(NO_PROXY="127.0.0.1", COLUMNS="120"),
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    try:
        report = (await process.communicate())[0].decode()
    finally:
        if process.returncode is None:
            process.kill()
    print(report)
    assert process.returncode == 0
    assert re.search(rf"Tested: {len(names)}\b", report)


@pytest.mark.parametrize("start", [deployments.embedded, deployments.cluster])
async def test_no_request_gets_a_server_error_or_an_undocumented_answer(start, tmp_path):
    with start(variables={"SMARTHOME_OUTBOUND_ALLOWED_NETWORKS": "127.0.0.1/32"}) as deployment:
        world = World(deployment)
        async with world.cleanup:
            operator = await world.log_in(*deployment.operator)
            seeded = await seed_home(operator)
            ids = seeded.ids | await seed_building(operator, seeded)
            document = await operator.get(f"{deployment.url}/openapi.json")
            nesting = recursive_operations(document)
            names = [name for name in harmless_operations(document) if name not in nesting]
            await fuzz(operator, nesting, ids, tmp_path, "fuzzing", 10 * EXAMPLES)
            deletions = [name for name in names if name.startswith("DELETE")]
            await fuzz(operator, [name for name in names if name not in deletions], ids, tmp_path)
            await fuzz(operator, deletions, ids, tmp_path)
            await operator.get("/auth/me")  # Or the runs would have seen nothing but 401.
