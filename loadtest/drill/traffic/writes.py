"""Numbered rooms. Each must exist exactly once."""

from loadtest.drill.traffic import AuditResult, Traffic, compare

HOMES = 20


class Writes(Traffic):
    per_s = 15

    async def prepare(self) -> None:
        self._home_ids = [await self.context.add_home() for _ in range(HOMES)]
        self._acknowledged: list[str] = []

    async def send(self, number: int) -> None:
        path, name = f"/homes/{self._home_ids[number % HOMES]}/rooms", f"Room {number}"
        if await self.context.requests.send("POST", path, {"name": name}):
            self._acknowledged.append(name)

    async def audit(self) -> AuditResult:
        homes = [await self.context.api.items(f"/homes/{each}/rooms") for each in self._home_ids]
        return compare(self._acknowledged, (room["name"] for rooms in homes for room in rooms))
