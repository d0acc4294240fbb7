"""WebAuthn's two ceremonies. The library is slow to import, so that waits for the first passkey.

Every passkey is discoverable and verifies its user, so it is two factors by itself.
"""

import contextlib
import ipaddress
from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from backend_worker.accounts import challenges
from backend_worker.db.schema import Row
from backend_worker.db.tables.factors import passkeys
from backend_worker.runtime.paging import all_where
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Conflict, PlatformError
from smarthome_core.ids import new_id
from smarthome_core.messages.factors import NewPasskey, PasskeyOptions
from smarthome_core.messages.webauthn import PasskeyAssertion

BY_CREDENTIAL = all_where(passkeys.c.credential_id)
PASSKEYS_OF_USER = all_where(passkeys.c.user_id).order_by(passkeys.c.id)


def relying_party(origin: str) -> str:
    """The host name to which a passkey made at this address is bound."""
    with contextlib.suppress(ValueError):
        url = urlsplit(origin)
        host = url.hostname or ""
        is_secure = url.scheme == "https" or host.split(".")[-1] == "localhost"
        if host and is_secure and not _is_ip_address(host):
            return host
    raise Conflict(
        "Passkeys work only at an https:// address with a name, or at localhost.",
        code="passkeys_unavailable",
    )


def _is_ip_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def _as_browsers_write(address: str) -> str:
    url = urlsplit(address.lower())
    return f"{url.scheme}://{url.netloc}".removesuffix(":443" if url.scheme == "https" else ":80")


async def creation_options(
    work: UnitOfWork, user: Row, token_id: str, origin: str, existing: Sequence[Row]
) -> PasskeyOptions:
    import webauthn
    from webauthn.helpers import options_to_json_dict, structs

    setup = await challenges.issue(work, "passkey", token_id=token_id, origin=origin)
    options = webauthn.generate_registration_options(
        rp_id=relying_party(origin),
        rp_name="smarthome",
        user_id=user.id.encode(),
        user_name=user.email,
        user_display_name=user.name,
        challenge=bytes.fromhex(setup.id),
        timeout=challenges.LIFETIME_S["passkey"] * 1000,
        authenticator_selection=structs.AuthenticatorSelectionCriteria(
            resident_key=structs.ResidentKeyRequirement.REQUIRED,
            user_verification=structs.UserVerificationRequirement.REQUIRED,
        ),
        exclude_credentials=[
            structs.PublicKeyCredentialDescriptor(webauthn.base64url_to_bytes(each.credential_id))
            for each in existing
        ],
    )
    return PasskeyOptions(options=options_to_json_dict(options))


async def register(work: UnitOfWork, user_id: str, token_id: str, new: NewPasskey) -> None:
    import webauthn
    from webauthn.helpers import bytes_to_base64url

    setup = await challenges.take(work, "passkey", token_id=token_id)
    with _refusing(Conflict("The passkey could not be verified.", code="wrong_passkey")):
        verified = webauthn.verify_registration_response(
            credential=new.credential.model_dump(),
            expected_challenge=bytes.fromhex(setup.id),
            expected_rp_id=relying_party(setup.origin),
            expected_origin=setup.origin,
            require_user_verification=True,
        )
        credential_id = bytes_to_base64url(verified.credential_id)
        if credential_id != new.credential.id:  # Only the latter's length has been checked.
            raise ValueError
    added = await work.write_row(
        work.worker.database.upsert(passkeys).on_conflict_do_nothing().returning(passkeys.c.id),
        id=new_id(),
        user_id=user_id,
        credential_id=credential_id,
        public_key=verified.credential_public_key,
        sign_count=verified.sign_count,
        origin=setup.origin,
        name=new.name,
        created_at=work.now,
    )
    if added is None:
        raise Conflict("This passkey has already been added.", code="passkey_exists")


async def request_options(work: UnitOfWork, origin: str) -> PasskeyOptions:
    import webauthn
    from webauthn.helpers import options_to_json_dict, structs

    options = webauthn.generate_authentication_options(
        rp_id=relying_party(origin),
        challenge=bytes.fromhex((await challenges.issue(work, "sign_in")).id),
        timeout=challenges.LIFETIME_S["sign_in"] * 1000,
        user_verification=structs.UserVerificationRequirement.REQUIRED,
    )
    return PasskeyOptions(options=options_to_json_dict(options))


async def use_passkey(
    work: UnitOfWork, user_id: str, assertion: PasskeyAssertion, refusal: type[PlatformError]
) -> None:
    """Check an assertion for a locked account, and use up its challenge."""
    import webauthn
    from webauthn.helpers import parse_client_data_json

    passkey = await work.row(BY_CREDENTIAL, credential_id=assertion.id)
    if passkey is None or passkey.user_id != user_id:
        raise refusal("That passkey does not belong to this account.", code="unknown_passkey")
    # Never the address that the request names, which whoever relays an assertion could choose.
    origins = [passkey.origin]
    if public := work.settings.public_url:
        origins.append(_as_browsers_write(public))
    reason = f"The passkey could not be verified. It was made for {passkey.origin}."
    with _refusing(refusal(reason, code="wrong_passkey")):
        client_data = webauthn.base64url_to_bytes(assertion.response.clientDataJSON)
        challenge = parse_client_data_json(client_data).challenge
        verified = webauthn.verify_authentication_response(
            credential=assertion.model_dump(),
            expected_challenge=challenge,  # That we issued it is checked below.
            expected_rp_id=relying_party(passkey.origin),
            expected_origin=origins,
            credential_public_key=passkey.public_key,
            credential_current_sign_count=passkey.sign_count,
            require_user_verification=True,
        )
    await challenges.take(work, "sign_in", challenge=challenge)
    await work.update(
        passkeys, passkey.id, sign_count=verified.new_sign_count, last_used_at=work.now
    )


@contextlib.contextmanager
def _refusing(refusal: PlatformError) -> Iterator[None]:
    """For malformed bytes, the library lets its parsers' own errors through, of any kind."""
    try:
        yield
    except Exception:
        raise refusal from None
