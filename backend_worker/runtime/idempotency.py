"""Idempotency. A write commits with its result, so a repeat returns that result and does nothing.

Results hold tokens and bodies hold passwords. So a result is encrypted, under a key that only the
same request can derive, and a body is kept only as a keyed hash.
"""

import hmac
import os
from collections.abc import Sequence
from typing import Any

import orjson
import pydantic_core
import sqlalchemy as sa
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from backend_worker.db.dialects import TryAgain, among
from backend_worker.db.tables.runtime import idempotency_results as results
from backend_worker.runtime.pending import Outcome
from backend_worker.runtime.periodic import delete_some
from backend_worker.runtime.registry import periodic
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.bus import wire
from smarthome_core.bus.wire import Request
from smarthome_core.errors import Invalid
from smarthome_core.messages.base import Call

CLIENT_KEY_TTL_S = 24 * 3600
# Our own keys come back only from the bus and from HAProxy, within seconds.
INTERNAL_KEY_TTL_S = 600
NONCE_BYTES = 12

_FIND = sa.select(results).where(among(results.c.id))

_TOUCH = (
    results.update()
    .where(among(results.c.id))
    .values(expires_at=results.c.expires_at)
    .returning(results.c.id)
)


class IdempotencyStore:
    def __init__(self, secret_key: str) -> None:
        self._secret = secret_key.encode()

    async def lookup(
        self, work: UnitOfWork, calls: Sequence[tuple[Request, Call[Any]]]
    ) -> dict[int, Outcome]:
        """Return the outcomes of those that are repeats, by their position."""
        keys = [self._id_and_key(request, call) for request, call in calls]
        rows = {row.id: row for row in await work.rows(_FIND, ids=[name for name, _ in keys])}
        outcomes: dict[int, Outcome] = {}
        for position, ((name, key), (_, call)) in enumerate(zip(keys, calls, strict=True)):
            if (row := rows.get(name)) is None:
                continue
            if row.fingerprint == _fingerprint(key, call):
                nonce, ciphertext = row.sealed[:NONCE_BYTES], row.sealed[NONCE_BYTES:]
                # An earlier release may have stored it, without the fields that came since.
                result = wire.result_of(call, AESGCM(key).decrypt(nonce, ciphertext, None))
                outcomes[position] = wire.json_of(call, result)
            else:
                outcomes[position] = Invalid(
                    "was already used with another body",
                    code="idempotency_key_reused",
                    field="Idempotency-Key",
                )
        return outcomes

    async def confirm(self, work: UnitOfWork, repeats: Sequence[tuple[Request, Call[Any]]]) -> None:
        """Call before answering repeats, and answer only once `work` has committed.

        A commit whose wait for the standby was cut short can be read, and yet be lost in a
        failover. This write's commit waits until the standby has it and all that came before.
        """
        names = {self._id_and_key(request, call)[0] for request, call in repeats}
        if len(await work.write(_TOUCH, ids=names)) < len(names):
            raise TryAgain

    async def save(
        self, work: UnitOfWork, done: Sequence[tuple[Request, Call[Any], bytes]]
    ) -> None:
        """If a duplicate commits first, this one's commit raises `TryAgain`."""
        rows = []
        for request, call, result in done:
            name, key = self._id_and_key(request, call)
            nonce = os.urandom(NONCE_BYTES)
            is_lasting = request.context.key_is_clients and not call.repeats_briefly
            life_s = CLIENT_KEY_TTL_S if is_lasting else INTERNAL_KEY_TTL_S
            rows.append(
                {
                    "id": name,
                    "fingerprint": _fingerprint(key, call),
                    "sealed": nonce + AESGCM(key).encrypt(nonce, result, None),
                    "expires_at": work.now + life_s,
                }
            )
        await work.insert_many(results, rows, may_conflict=True)

    def _id_and_key(self, request: Request, call: Call[Any]) -> tuple[str, bytes]:
        credential = request.context.token if call.scope else call.claimed_identity
        scope = pydantic_core.to_json([credential, request.op, request.context.key or request.id])
        derived = hmac.digest(self._secret, scope, "sha512")
        return derived[:16].hex(), derived[32:]


def _fingerprint(key: bytes, call: Call[Any]) -> str:
    return hmac.digest(key, _canonical(call), "sha256")[:16].hex()


def _canonical(call: Call[Any]) -> bytes:
    return orjson.dumps(call.model_dump(mode="json"), option=orjson.OPT_SORT_KEYS)


@periodic(every_s=30)
async def delete_old_results(work: UnitOfWork) -> bool:
    return await delete_some(work, results, results.c.expires_at < work.now)
