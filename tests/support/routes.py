"""Every route of the OpenAPI document, and a request for it that names a seeded home's things."""

import re
from dataclasses import dataclass

from support.seed_building import TARIFF, meter_role
from support.seed_data import PROPERTIES
from support.sharing import from_now

PREFIX = "/api/v1"

PUBLIC = {"GET /meta", "POST /auth/register", "POST /auth/login", "POST /invitations/preview"}
PUBLIC |= {"POST /auth/passkey-challenges", "POST /auth/passkey-login"}
# They name nothing that another tenant has.
OWN_ACCOUNT = {
    "POST /auth/logout",
    "POST /auth/password",
    "POST /auth/delete-account",
    "POST /auth/passkeys",
    "POST /auth/passkeys/setup",
    "POST /auth/passkeys/{passkey_id}/removal",
    "POST /auth/recovery-codes",
    "POST /auth/totp",
    "POST /auth/totp/removal",
    "POST /auth/totp/setup",
    "POST /batches",
    "POST /buildings",
    "POST /claims/preview",
    "POST /device-types",
    "POST /homes",
    "POST /invitations/accept",
    "POST /push/subscriptions",
    "POST /tokens",
    "DELETE /sessions",
}
# Where a parameter must name something other than the usual.
SUBSTITUTES = {
    "POST /devices/{device_id}/replacement": {"device_id": "child_id"},
    "GET /devices/{device_id}/mqtt": {"device_id": "mqtt_device_id"},
    "PATCH /devices/{device_id}/mqtt/export": {"device_id": "mqtt_device_id"},
    "DELETE /devices/{device_id}/claim": {"device_id": "claimed_device_id"},
    "POST /batches/{batch_id}/revoke": {"batch_id": "revoked_batch_id"},
    "DELETE /batches/{batch_id}": {"batch_id": "revoked_batch_id"},
    "DELETE /firmware/{firmware_id}": {"firmware_id": "unused_firmware_id"},
    "DELETE /scenes/{scene_id}": {"scene_id": "unused_scene_id"},
    "PUT /buildings/{building_id}/homes/{home_id}": {"home_id": "outside_id"},
    "DELETE /buildings/{building_id}/homes/{home_id}": {"home_id": "unlinked_id"},
    "DELETE /buildings/{building_id}/contractors/{user_id}": {"user_id": "contractor_id"},
    "GET /templates/{template_id}/matches/{home_id}": {"home_id": "unlinked_id"},
    "POST /homes/{home_id}/template-link": {"home_id": "unlinked_id"},
    "GET /homes/{home_id}/move-outs/preview": {"home_id": "let_id"},
    "POST /homes/{home_id}/move-outs": {"home_id": "let_id"},
    **{
        f"{method} /homes/{{home_id}}/members/{{user_id}}/let-in": {
            "home_id": "let_id",
            "user_id": "staff_id",
        }
        for method in ("PUT", "DELETE")
    },
}
QUERIES = {"property": "energy", "version": "9.9.9"}
CHANGE_BY_THEMSELVES = ("/deliveries", "/tokens", "/sessions")


def bodies(seeded):
    ids, named = seeded.ids, {"name": "Changed"}
    switch_on = {"device_id": ids["device_id"], "set": {"on": True}}
    rule = {
        "triggers": [{"type": "offline", "device_id": ids["device_id"]}],
        "conditions": [
            {"type": "state", "device_id": ids["child_id"], "property": "on", "equals": True}
        ],
        "actions": [
            {"type": "command", "device_id": ids["spare_child_id"], "set": {"on": True}},
            {"type": "command", "select": {"room_id": ids["room_id"]}, "set": {"on": True}},
            {"type": "scene", "scene_id": ids["scene_id"]},
            {"type": "webhook", "webhook_id": ids["webhook_id"]},
        ],
    }
    home = "/homes/{home_id}"
    handover = {"successor_id": ids["user_id"], "ids": []}
    return {
        "PATCH /automations/{automation_id}": rule,
        "PATCH /devices/{device_id}": {"room_id": ids["room_id"]},
        "PATCH /devices/{device_id}/alert-settings": {"alarm": False},
        "PATCH /devices/{device_id}/firmware": {"ask_first": False},
        "PATCH /devices/{device_id}/mqtt/export": {"lock_ids": [ids["device_id"]]},
        f"PATCH {home}": named,
        f"PATCH {home}/alert-settings": {"alarm": False},
        f"PATCH {home}/firmware-settings": {"ask_first": False},
        f"PATCH {home}/members/{{user_id}}": {"role": "member"},
        "PATCH /ntfy-topics/{topic_id}": named,
        "PATCH /push/subscriptions/{subscription_id}": {"home_ids": [ids["home_id"]]},
        "PATCH /rooms/{room_id}": named,
        "PATCH /scenes/{scene_id}": {"devices": [switch_on]},
        "PATCH /webhooks/{webhook_id}": named,
        "POST /devices/{device_id}/commands": {"set": {"on": True}},
        "POST /devices/{device_id}/firmware/approval": {"firmware_id": ids["firmware_id"]},
        "POST /rollouts": {"firmware_id": ids["firmware_id"]},
        "POST /devices/{device_id}/replacement": {"device_id": ids["spare_child_id"]},
        "POST /devices/{device_id}/struck-readings": seeded.reading,
        f"POST {home}/automations": named | rule,
        f"POST {home}/automation-drafts": {"recipe": "low_battery"},
        f"POST {home}/claims": {"code": seeded.claim_code, "room_id": ids["room_id"]},
        f"POST {home}/condition-checks": {"conditions": rule["conditions"]},
        f"POST {home}/devices": named | {"type": "light", "room_id": ids["room_id"]},
        f"POST {home}/exports": {},
        f"POST {home}/imports": {"csv": "name,type\nLamp,light"},
        f"POST {home}/invitations": {"role": "owner"},
        f"POST {home}/members/{{user_id}}/handover": handover,
        "POST /device-types/{type_key}/firmware": "Any bytes are an image.",
        "POST /device-types/{type_key}/consequences": named | {"properties": PROPERTIES},
        f"POST {home}/ntfy-topics": named | {"url": f"{seeded.sink_url}/another"},
        f"POST {home}/rooms": named,
        f"POST {home}/scenes": named | {"devices": [switch_on]},
        f"POST {home}/scenes/capture": {"name": "Captured", "device_ids": [ids["device_id"]]},
        f"POST {home}/webhooks": named | {"url": f"{seeded.sink_url}/another"},
        "POST /notifications/read": {"home_id": ids["home_id"], "up_to": ids["notification_id"]},
        "PUT /device-types/{type_key}": named | {"properties": PROPERTIES},
        "POST /buildings/{building_id}/homes": named,
        "POST /buildings/{building_id}/statements": {"month": "2020-01"},
        "POST /buildings/{building_id}/templates": named | {"home_id": ids["home_id"]},
        "POST /templates/{template_id}/homes": {"names": ["Flat 9"]},
        "POST /templates/{template_id}/updates": {"home_ids": [ids["home_id"]]},
        f"POST {home}/template-link": {"template_id": ids["template_id"]},
        f"PATCH {home}/template-link": {"slots": {}},
        f"POST {home}/template-link/resets": {},
        f"POST {home}/move-outs": {},
        f"PUT {home}/members/{{user_id}}/let-in": {
            "access_until": from_now(hours=1),
            "reason": "Repairs",
        },
        f"PUT {home}/tariff": TARIFF | {"currency": "GBP"},
        f"PATCH {home}/meters": meter_role(seeded, "sub"),
    }


@dataclass
class Route:
    method: str
    path: str
    operation: dict

    def __str__(self):
        return f"{self.method} {self.path}"

    @property
    def parameters(self):
        return re.findall(r"{(\w+)}", self.path)

    @property
    def names_a_tenant(self):
        for_everyone = str(self) in PUBLIC | OWN_ACCOUNT or self.path.startswith("/admin/")
        return not for_everyone and (self.method != "GET" or bool(self.parameters))

    @property
    def is_about_the_home(self):
        """And not about its building, another home there, or its owner's fleet."""
        elsewhere = {"building_id", "template_id"} & set(self.parameters)
        if elsewhere or self.path.startswith("/rollouts"):
            return False
        return "home_id" not in SUBSTITUTES.get(str(self), {})

    def request(self, seeded):
        """The arguments of a request that the owner of `seeded` could make."""
        name, ids, known_bodies = str(self), seeded.ids, bodies(seeded)
        ids = ids | {key: ids[other] for key, other in SUBSTITUTES.get(name, {}).items()}
        query = [
            each["name"]
            for each in self.operation.get("parameters", ())
            if each["in"] == "query" and (each.get("required") or each["name"] in QUERIES)
        ]
        lacking = [
            f"an object for {{{key}}} in seed_home()" for key in self.parameters if key not in ids
        ]
        lacking += [f"a value for {key} in QUERIES" for key in query if key not in QUERIES]
        if "requestBody" in self.operation and name not in known_bodies:
            lacking.append("an entry in bodies()")
        if not self.parameters and self.method != "GET" and name not in known_bodies:
            lacking.append("a body that names a tenant's object, or a place in OWN_ACCOUNT")
        assert not lacking, f"No request can be built for {name}. It needs {' and '.join(lacking)}."
        return {
            "method": self.method,
            "url": self.path.format(**ids),
            "params": {key: QUERIES[key] for key in query},
            "json": known_bodies.get(name),
        }


async def every_route(world):
    answer = await world.visitor().http.get(f"{world.deployment.url}/openapi.json")
    return [
        Route(method.upper(), path.removeprefix(PREFIX), operation)
        for path, operations in answer.json()["paths"].items()
        for method, operation in operations.items()
        if path.startswith(PREFIX)
    ]


async def statuses(person, routes, seeded):
    return {
        str(each): (await person.http.request(**each.request(seeded))).status_code
        for each in routes
    }


async def everything_read(person, routes, seeded):
    """What every read that is not the operator's answers."""
    reads = [r for r in routes if r.method == "GET" and not r.path.startswith("/admin/")]
    return {str(r): (await person.http.request(**r.request(seeded))).text for r in reads}


async def lasting_reads(owner, routes, seeded):
    """Those answers that stay the same until somebody changes something."""
    # Its subscriber takes the home's latest events in the background.
    await owner.until(f"/queues/{seeded.ids['home_queue_id']}", messages=0)
    lasting = [each for each in routes if not each.path.endswith(CHANGE_BY_THEMSELVES)]
    read = await everything_read(owner, lasting, seeded)
    # Without an end, it would gain a day at midnight.
    energy = await owner.get(f"/homes/{seeded.home['id']}/energy", to=seeded.reading["ts"][:10])
    return read | {"GET /homes/{home_id}/energy": energy}


def destructiveness(route):
    """An order in which no request takes away what a later one needs."""
    late = ["POST /devices/{device_id}/commands", "POST /devices/{device_id}/replacement"]
    late += ["POST /homes/{home_id}/template-link", "POST /rollouts/{rollout_id}/cancel"]
    last = ["POST /homes/{home_id}/move-outs", "DELETE /buildings/{building_id}/homes/{home_id}"]
    last += ["POST /rollouts", "DELETE /devices/{device_id}", "DELETE /homes/{home_id}"]
    last += ["DELETE /sessions/{session_id}"]
    name = str(route)
    if name in ("DELETE /commands/{command_id}", "POST /devices/{device_id}/firmware/approval"):
        return 0
    if name in last:
        return 5 + last.index(name)
    if route.method == "DELETE":
        return 3 if "automation" in name or name.endswith("/messages") else 4
    return 2 if name in late else 1
