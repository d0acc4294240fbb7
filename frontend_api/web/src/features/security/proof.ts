// The little that the sign-in page needs before anyone turns out to have a second factor.
import { type ApiError, hasCode } from "../../api/client";
import type { Schemas } from "../../api/types";

export type Step = Pick<Schemas["Proof"], "code" | "passkey">;
type Send = (step: Step) => Promise<unknown>;

/** A request whose password was right, and that waits for a code or a passkey. */
export interface Waiting {
  refusal: ApiError;
  send: Send;
}

/** Sends it with the password alone. If that is not enough, `ask` takes over. */
export const withSecondStep = (send: Send, ask: (waiting: Waiting) => void) =>
  send({}).catch((refusal) => {
    if (!hasCode(refusal, "second_factor_required")) throw refusal;
    ask({ refusal, send });
  });

/** Browsers bind a passkey to a host's name, and offer none over plain HTTP. */
export const passkeysWorkHere = () => "PublicKeyCredential" in window && !/^[\d.]+$|:/.test(location.hostname);
