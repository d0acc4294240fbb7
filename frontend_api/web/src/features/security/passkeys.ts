import { startAuthentication, startRegistration } from "@simplewebauthn/browser";
import { ask, call } from "../../api/client";
import type { Schemas } from "../../api/types";

type Options = Schemas["PasskeyOptions"];

export const WHY_NO_PASSKEYS = isSecureContext && !("PublicKeyCredential" in window) ? "This browser has no passkeys." : "Passkeys need an https:// address with a name, or localhost.";

/** A browser does not say whether the person declined or had none, so that sites cannot probe. */
function explain(error: Error & { code?: string }, declined: string): never {
  if (error.code === "ERROR_AUTHENTICATOR_PREVIOUSLY_REGISTERED") throw new Error("This device already holds a passkey for your account.");
  if (/certificate/i.test(error.message)) throw new Error("This browser does not trust the server's certificate, so it allows no passkeys.");
  throw new Error(["NotAllowedError", "AbortError"].includes(error.name) ? declined : `Your browser could not use a passkey. ${error.message}`);
}

export async function getPasskey() {
  const { options } = await ask<Options>("/auth/passkey-challenges", undefined);
  const assertion = await startAuthentication({ optionsJSON: options as never }).catch((error) => explain(error, "No passkey was used: it was cancelled, or this device has none for this address."));
  return assertion as Schemas["PasskeyAssertion"];
}

export const createPasskey = ({ options }: Options) =>
  startRegistration({ optionsJSON: options as never }).catch((error) => explain(error, "No passkey was made: it was cancelled, or this device has no screen lock or PIN."));

export const signInWithPasskey = async () => call<Schemas["Session"]>("POST", "/auth/passkey-login", { passkey: await getPasskey() });
