"""Numbered commands, checked against what the lights really did."""

import functools
import time

from loadtest.drill.traffic import Findings, Traffic, compare, steps_back
from smarthome.client import State

LIGHTS = 6
# A command's number travels as its brightness, in thousandths.
SCALE = 1000


def _number(state: State) -> int:
    return round(float(state["brightness"]) * SCALE)


class Commands(Traffic):
    per_s = 12

    async def prepare(self) -> None:
        self._lights = [await self.site.add_device("light") for _ in range(LIGHTS)]
        self._obeyed: list[list[int]] = [[] for _ in range(LIGHTS)]
        self._accepted: list[list[int]] = [[] for _ in range(LIGHTS)]
        self._sent_at: dict[int, float] = {}
        for light, obeyed in zip(self._lights, self._obeyed, strict=True):
            await self.site.connect_device(light, functools.partial(self._obey, obeyed))

    def _obey(self, obeyed: list[int], state: State) -> None:
        obeyed.append(_number(state))
        self.waited(time.monotonic() - self._sent_at[obeyed[-1]])

    async def send(self, number: int) -> None:
        self._sent_at[number] = time.monotonic()
        path = f"/devices/{self._lights[number % LIGHTS]['id']}/commands"
        if await self.site.requests.send("POST", path, {"set": {"brightness": number / SCALE}}):
            self._accepted[number % LIGHTS].append(number)

    async def audit(self) -> Findings:
        findings = Findings()
        for light, accepted, obeyed in zip(self._lights, self._accepted, self._obeyed, strict=True):
            findings += await self._audit_light(light["id"], accepted, obeyed)
        return findings

    async def _audit_light(self, light_id: str, accepted: list[int], obeyed: list[int]) -> Findings:
        """Each command was obeyed once and says so, or gave way to a newer one and says that."""
        stored = await self.site.api.items(f"/devices/{light_id}/commands")
        findings = compare(accepted, (_number(each["set"]) for each in stored))
        findings.doubled += len(obeyed) - len(set(obeyed))
        for command in stored:
            was_obeyed = _number(command["set"]) in obeyed
            gave_way = not was_obeyed and command is not stored[0]
            truth = "superseded" if gave_way else "confirmed" if was_obeyed else None
            findings.lost += command["status"] != truth
        seq_of = {_number(each["set"]): each["seq"] for each in stored}
        findings.out_of_order = steps_back([seq_of.get(number, 0) for number in obeyed])
        state = (await self.site.api.call("GET", f"/devices/{light_id}"))["state"]
        findings.lost += bool(obeyed) and (not state or _number(state) != obeyed[-1])
        return findings
