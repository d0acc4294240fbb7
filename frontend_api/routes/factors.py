from fastapi import Request, Response

from frontend_api.backend import Backend, OpenBackend
from frontend_api.credentials import set_session_cookie
from frontend_api.openapi import PUBLIC
from frontend_api.routes import api_router
from smarthome_core.errors import printable
from smarthome_core.fields import Id
from smarthome_core.messages import factors
from smarthome_core.messages.accounts import Session
from smarthome_core.messages.factors import PasskeyOptions, Proof, RecoveryCodes

router = api_router("second factors", "/auth")


def _origin_of(request: Request) -> str:
    """The browser's own word comes first: a proxy may have taken TLS off without telling us."""
    origin = request.headers.get("origin") or str(request.base_url).rstrip("/")
    return printable(origin, 300)


@router.post("/passkey-challenges", status_code=201, openapi_extra=PUBLIC)
async def start_passkey_sign_in(backend: OpenBackend, request: Request) -> PasskeyOptions:
    """Options for `navigator.credentials.get()`, whose result any `passkey` field takes once."""
    return await backend.forward(factors.StartPasskeySignIn(origin=_origin_of(request)))


@router.post("/passkey-login", openapi_extra=PUBLIC)
async def log_in_with_passkey(
    body: factors.PasskeySignIn, backend: OpenBackend, request: Request, response: Response
) -> Session:
    """Needs no email and no password."""
    session = await backend.call(factors.LogInWithPasskey(sign_in=body))
    set_session_cookie(request, response, session)
    return session


@router.get("/factors")
async def get_second_factors(backend: Backend) -> factors.SecondFactors:
    return await backend.forward(factors.GetSecondFactors())


@router.post("/passkeys/setup", status_code=201)
async def start_passkey_setup(body: Proof, backend: Backend, request: Request) -> PasskeyOptions:
    """Options for `navigator.credentials.create()`, whose result `POST /auth/passkeys` takes."""
    return await backend.forward(factors.StartPasskeySetup(proof=body, origin=_origin_of(request)))


@router.post("/passkeys", status_code=201)
async def add_passkey(body: factors.NewPasskey, backend: Backend) -> RecoveryCodes:
    """An account's first factor ends its other sessions."""
    return await backend.forward(factors.AddPasskey(passkey=body))


@router.post("/passkeys/{passkey_id}/removal", status_code=204)
async def remove_passkey(passkey_id: Id, body: Proof, backend: Backend) -> None:
    await backend.call(factors.RemovePasskey(passkey_id=passkey_id, proof=body))


@router.post("/totp/setup", status_code=201)
async def start_totp_setup(body: Proof, backend: Backend) -> factors.TotpSetup:
    """A secret for an authenticator app. Nothing changes until `POST /auth/totp` gets its code."""
    return await backend.forward(factors.StartTotpSetup(proof=body))


@router.post("/totp", status_code=201)
async def confirm_totp(body: factors.TotpConfirmation, backend: Backend) -> RecoveryCodes:
    """Replaces any earlier app. An account's first factor ends its other sessions."""
    return await backend.forward(factors.ConfirmTotp(confirmation=body))


@router.post("/totp/removal", status_code=204)
async def remove_totp(body: Proof, backend: Backend) -> None:
    await backend.call(factors.RemoveTotp(proof=body))


@router.post("/recovery-codes", status_code=201)
async def replace_recovery_codes(body: Proof, backend: Backend) -> RecoveryCodes:
    """The earlier ones stop working."""
    return await backend.forward(factors.ReplaceRecoveryCodes(proof=body))
