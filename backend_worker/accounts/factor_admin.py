"""What an operator does about second factors: require them, and reset someone's."""

import sqlalchemy as sa

from backend_worker.accounts import throttle
from backend_worker.accounts.credentials import sign_out
from backend_worker.accounts.proofs import load_account, load_locked
from backend_worker.db.tables.factors import passkeys, recovery_codes, sign_in_policy, totp_secrets
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Conflict, NotFound
from smarthome_core.messages.factors import (
    GetSignInPolicy,
    ResetSecondFactors,
    SetSignInPolicy,
    SignInPolicy,
)

_POLICY = sa.select(sign_in_policy.c.second_factor_for)


@handles(GetSignInPolicy)
async def get_sign_in_policy(work: UnitOfWork, request: Request[GetSignInPolicy]) -> SignInPolicy:
    return SignInPolicy(second_factor_for=await work.value(_POLICY) or "nobody")


@handles(SetSignInPolicy)
async def set_sign_in_policy(work: UnitOfWork, request: Request[SetSignInPolicy]) -> SignInPolicy:
    wanted = request.call.policy.model_dump()
    saving = work.worker.database.upsert(sign_in_policy)
    await work.write(
        saving.on_conflict_do_update(index_elements=["id"], set_=wanted), id="policy", **wanted
    )
    # Where passkeys or codes do not work, the operator finds out before everyone else does.
    if (await load_account(work, request.user.id)).needs_second_factor:
        reason = "Set up a second factor of your own first, under Account."
        raise Conflict(reason, code="no_second_factor")
    return request.call.policy


@handles(ResetSecondFactors)
async def reset_second_factors(work: UnitOfWork, request: Request[ResetSecondFactors]) -> None:
    if request.call.user_id == request.user.id:  # A stolen session could, without any proof.
        reason = "Change your own under Account, or run `smarthome reset-second-factor`."
        raise Conflict(reason, code="own_account")
    await remove_all_factors(work, request.call.user_id)


async def remove_all_factors(work: UnitOfWork, user_id: str) -> None:
    """Also end its sessions, since the lost phone may hold one."""
    user = await load_locked(work, user_id)
    if user is None:
        raise NotFound("No such user.")
    if not user.second_factor:
        raise Conflict(f"{user.email} has no second factor.", code="no_second_factor")
    for table in (passkeys, totp_secrets, recovery_codes):
        await work.write(table.delete().where(table.c.user_id == user_id))
    await sign_out(work, user_id, revoke_api_tokens=False)
    await throttle.reset_subject(work, user.email)
