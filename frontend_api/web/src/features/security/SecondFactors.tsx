import { mdiDeleteOutline } from "@mdi/js";
import { get, resumptions } from "../../api/client";
import type { Schemas } from "../../api/types";
import { Card, DateTime, IconButton, RelativeTime } from "../../ui/basics";
import { Loaded, useLoad } from "../../ui/loading";
import { toastError } from "../../ui/toasts";
import { addPasskey, remove, replaceRecoveryCodes, setUpApp } from "./changes";
import { WHY_NO_PASSKEYS } from "./passkeys";
import { passkeysWorkHere } from "./proof";

const FEW_CODES = 3;

export default function SecondFactors() {
  const factors = useLoad(() => get<Schemas["SecondFactors"]>("/auth/factors"), [resumptions.value]);
  return (
    <Card title="Second factor">
      <Loaded from={factors}>{(found) => <Factors factors={found} onChange={factors.reload} />}</Loaded>
    </Card>
  );
}

function Factors({ factors, onChange }: { factors: Schemas["SecondFactors"]; onChange: () => void }) {
  const { passkeys, totp_since, recovery_codes_left: left, required } = factors;
  const count = passkeys.length + (totp_since ? 1 : 0);
  const removal = (name: string, path: string) => (
    <IconButton
      icon={mdiDeleteOutline}
      label={`Remove ${name}`}
      onClick={() => (required && count === 1 ? toastError(new Error("This server requires a second factor. Add another first.")) : remove(name, path, count === 1, onChange))}
    />
  );
  return (
    <>
      <p class="muted">
        {count ? "Your password alone does not sign you in." : "Your password alone signs you in. With a second factor, someone who learns it still cannot get in."}
        {required && " This server requires one."}
      </p>
      <ul class="rows factors">
        {passkeys.map((passkey) => (
          <li key={passkey.id}>
            <span>
              {passkey.name} <span class="badge">passkey</span>
              <small>
                Added <DateTime at={passkey.created_at} /> · {passkey.last_used_at ? <>last used <RelativeTime at={passkey.last_used_at} /></> : "not used yet"}
                {passkey.origin !== location.origin && ` · made for ${passkey.origin}`}
              </small>
            </span>
            {removal(passkey.name, `/auth/passkeys/${passkey.id}`)}
          </li>
        ))}
        {totp_since && (
          <li>
            <span>
              Authenticator app
              <small>
                Added <DateTime at={totp_since} />
              </small>
            </span>
            <div class="actions">
              <button onClick={() => setUpApp(false, onChange, true)}>Replace</button>
              {removal("the authenticator app", "/auth/totp")}
            </div>
          </li>
        )}
        {count > 0 && (
          <li>
            <span>
              Recovery codes
              <small class={left <= FEW_CODES ? "error" : undefined}>{left || "None"} left</small>
            </span>
            <button onClick={() => replaceRecoveryCodes(onChange)}>New codes</button>
          </li>
        )}
      </ul>
      <AddFactor isFirst={!count} hasApp={!!totp_since} onDone={onChange} />
    </>
  );
}

export function AddFactor({ isFirst, hasApp, onDone }: { isFirst: boolean; hasApp: boolean; onDone: () => void }) {
  return (
    <>
      <div class="actions">
        {passkeysWorkHere() && <button onClick={() => addPasskey(isFirst, onDone)}>Add a passkey</button>}
        {!hasApp && <button onClick={() => setUpApp(isFirst, onDone)}>Set up an authenticator app</button>}
      </div>
      {!passkeysWorkHere() && <small class="muted">{WHY_NO_PASSKEYS}</small>}
    </>
  );
}
