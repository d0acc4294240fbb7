"""A user adds and removes their own second factors."""

from typing import Any, TypeVar

import pyotp
import sqlalchemy as sa

from backend_worker.accounts import challenges, codes, passkeys, proofs, throttle
from backend_worker.accounts.credentials import (
    load_own_token,
    lock_account,
    sign_out,
    token_refused,
)
from backend_worker.accounts.factor_policy import IS_REQUIRED
from backend_worker.db.encryption import ColumnCipher
from backend_worker.db.schema import Row
from backend_worker.db.tables import factors as tables
from backend_worker.db.tables.accounts import users
from backend_worker.runtime.paging import as_model
from backend_worker.runtime.registry import C, Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Conflict, Forbidden, Invalid, NotFound
from smarthome_core.ids import new_id
from smarthome_core.messages.factors import (
    AddPasskey,
    ChangesFactors,
    ConfirmTotp,
    GetSecondFactors,
    Passkey,
    PasskeyOptions,
    RecoveryCodes,
    RemovePasskey,
    RemoveTotp,
    ReplaceRecoveryCodes,
    SecondFactors,
    StartPasskeySetup,
    StartTotpSetup,
    TotpSetup,
)

Change = TypeVar("Change", bound=ChangesFactors[Any])

MAX_PASSKEYS = 20
# Whoever signs in with their last recovery code must be able to replace what they lost.
FRESH_FOR_S = 600

_CODES_LEFT = sa.select(sa.func.count()).where(tables.recovery_codes.c.user_id == users.c.id)
_STANDING = sa.select(
    IS_REQUIRED.label("required"), _CODES_LEFT.scalar_subquery().label("codes_left"), users.c.id
).where(users.c.id == sa.bindparam("user_id"))


@handles(GetSecondFactors)
async def get_second_factors(work: UnitOfWork, request: Request[GetSecondFactors]) -> SecondFactors:
    user_id = request.user.id
    if (standing := await work.row(_STANDING, user_id=user_id)) is None:
        raise token_refused()
    app = await work.row(codes.TOTP_OF_USER, user_id=user_id)
    theirs = await work.rows(passkeys.PASSKEYS_OF_USER, user_id=user_id)
    return SecondFactors(
        passkeys=list(map(as_model(Passkey), theirs)),
        totp_since=app.created_at if app else None,
        recovery_codes_left=standing.codes_left,
        required=standing.required,
    )


@handles(StartPasskeySetup)
async def start_passkey_setup(
    work: UnitOfWork, request: Request[StartPasskeySetup]
) -> PasskeyOptions:
    origin = request.call.origin
    passkeys.relying_party(origin)
    user = await _prove(work, request)
    existing = await _passkeys_with_room(work, user.id)
    return await passkeys.creation_options(work, user, request.user.token_id, origin, existing)


@handles(AddPasskey)
async def add_passkey(work: UnitOfWork, request: Request[AddPasskey]) -> RecoveryCodes:
    user = await _lock_for_session(work, request)
    await _passkeys_with_room(work, user.id)
    await passkeys.register(work, user.id, request.user.token_id, request.call.passkey)
    return await _after_adding(work, request, user)


@handles(RemovePasskey)
async def remove_passkey(work: UnitOfWork, request: Request[RemovePasskey]) -> None:
    user = await _prove(work, request)
    if not await _remove(work, user, tables.passkeys, id=request.call.passkey_id):
        raise NotFound("No such passkey.")


@handles(StartTotpSetup)
async def start_totp_setup(work: UnitOfWork, request: Request[StartTotpSetup]) -> TotpSetup:
    import segno

    user, cipher = await _prove(work, request), ColumnCipher.of(work.settings)
    fresh = cipher.encrypt(pyotp.random_base32())
    setup = await challenges.issue(work, "totp", token_id=request.user.token_id, secret=fresh)
    secret = cipher.decrypt(setup.secret)
    # The name is only a label, and a long one would not fit a QR code that a phone can read.
    uri = pyotp.TOTP(secret).provisioning_uri(user.email[:64], issuer_name="smarthome")
    image = segno.make_qr(uri).svg_data_uri(scale=4, light="#fff")
    return TotpSetup(secret=secret, uri=uri, qr_code=image)


@handles(ConfirmTotp)
async def confirm_totp(work: UnitOfWork, request: Request[ConfirmTotp]) -> RecoveryCodes:
    """Not throttled: only the session that was shown the secret can try."""
    user = await _lock_for_session(work, request)
    setup = await challenges.take(work, "totp", token_id=request.user.token_id)
    secret = ColumnCipher.of(work.settings).decrypt(setup.secret)
    step = codes.matching_step(secret, request.call.confirmation.code, work.now)
    if step is None:
        reason = "That code is wrong. Check that your phone's clock is right."
        raise Invalid(reason, code="wrong_code", field="code")
    apps = tables.totp_secrets
    await work.write(apps.delete().where(apps.c.user_id == user.id))
    await work.insert(
        apps, id=new_id(), user_id=user.id, secret=setup.secret, last_step=step, created_at=work.now
    )
    await throttle.reset_subject(work, user.email)  # Those codes were for the earlier app.
    return await _after_adding(work, request, user)


@handles(RemoveTotp)
async def remove_totp(work: UnitOfWork, request: Request[RemoveTotp]) -> None:
    if not await _remove(work, await _prove(work, request), tables.totp_secrets):
        raise NotFound("No authenticator app is set up.")


@handles(ReplaceRecoveryCodes)
async def replace_recovery_codes(
    work: UnitOfWork, request: Request[ReplaceRecoveryCodes]
) -> RecoveryCodes:
    user = await _prove(work, request)
    if not user.second_factor:
        raise Conflict("Add a passkey or an authenticator app first.", code="no_second_factor")
    return RecoveryCodes(recovery_codes=await codes.issue_recovery_codes(work, user.id))


async def _session(work: UnitOfWork, request: Request[C]) -> Row:
    token = await load_own_token(work, request.user)
    if token.kind != "session":
        reason = "An API token cannot change second factors. Sign in."
        raise Forbidden(reason, code="session_required")
    return token


async def _lock_for_session(work: UnitOfWork, request: Request[C]) -> Row:
    """A session that is being ended must not leave a factor behind."""
    await lock_account(work, request.user.id)
    await _session(work, request)
    return await proofs.load_account(work, request.user.id)


async def _prove(work: UnitOfWork, request: Request[Change]) -> Row:
    """Check the call's proof, and return the account, locked."""
    session, proof = await _session(work, request), request.call.proof
    user = await proofs.check_own_password(work, request, proof.password)
    # A session either passed the second step as it began, or is the one that added the first.
    if work.now < session.created_at + FRESH_FOR_S:
        await proofs.lock_if_unchanged(work, user)
    else:
        await proofs.count_attempt(work, request, user, proof)
        await proofs.pass_second_step(work, user, proof)
    await _session(work, request)
    return user


async def _passkeys_with_room(work: UnitOfWork, user_id: str) -> list[Row]:
    existing = await work.rows(passkeys.PASSKEYS_OF_USER, user_id=user_id)
    if len(existing) >= MAX_PASSKEYS:
        reason = f"An account can have {MAX_PASSKEYS} passkeys. Remove one first."
        raise Conflict(reason, code="too_many_passkeys")
    return existing


async def _after_adding(work: UnitOfWork, request: Request[C], before: Row) -> RecoveryCodes:
    if before.second_factor:
        return RecoveryCodes(recovery_codes=[])
    # The other sessions showed only the password.
    await sign_out(work, before.id, revoke_api_tokens=False, except_token_id=request.user.token_id)
    return RecoveryCodes(recovery_codes=await codes.issue_recovery_codes(work, before.id))


async def _remove(work: UnitOfWork, user: Row, table: sa.Table, **which: str) -> bool:
    removal = table.delete().filter_by(user_id=user.id, **which)
    if not await work.write(removal.returning(table.c.id)):
        return False
    after = await proofs.load_account(work, user.id)
    if after.needs_second_factor:
        reason = "This server requires a second factor. Add another before you remove this one."
        raise Conflict(reason, code="last_second_factor")
    if not after.second_factor:
        await codes.delete_recovery_codes(work, user.id)
    return True
