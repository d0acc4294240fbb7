import { mdiDeleteOutline } from "@mdi/js";
import { call, get, getAll, hasCode, resumptions, writeCount } from "../../api/client";
import type { Schemas } from "../../api/types";
import { Card, DateTime, IconButton, RelativeTime } from "../../ui/basics";
import { confirm } from "../../ui/dialogs";
import { Loaded, useLoad } from "../../ui/loading";
import { showSecret } from "../../ui/secrets";
import { openTokenForm } from "./TokenForm";

type Token = Schemas["ApiToken"];

const MAX_NAMES = 3;

function create() {
  openTokenForm({
    title: "New API token",
    onCreated: ({ name, token }) =>
      showSecret(name, "This token is shown only once. Keep it as you would a password.", {
        Token: token,
        "Try it": `curl -H "Authorization: Bearer ${token}" ${location.origin}/api/v1/homes`,
      }),
  });
}

/** Ends a token or a session. One that has ended meanwhile, as in another tab, is no error. */
export async function revoke(path: string) {
  await call("DELETE", path).catch((error) => (hasCode(error, "not_found") ? writeCount.value++ : Promise.reject(error)));
}

export function Tokens() {
  const tokens = useLoad(() => getAll<Token>("/tokens"), [writeCount.value, resumptions.value]);
  const askToRevoke = (token: Token) => confirm(`Revoke ${token.name}?`, "Whatever uses it stops working at once.", "Revoke", () => revoke(`/tokens/${token.id}`));
  return (
    <Card title="API tokens" action={<button onClick={create}>New token</button>}>
      <p class="muted">
        A token lets a program of yours use <a href="/docs">the API</a>.
      </p>
      <Loaded from={tokens}>
        {(items) => (
          <ul class="rows">
            {items.map((token) => (
              <li key={token.id}>
                <span>
                  {token.name}
                  <small>
                    {token.scope} · <Reach token={token} />
                    {token.expires_at && <Expiry at={token.expires_at} />}
                  </small>
                  <small>
                    made <DateTime at={token.created_at} /> · <LastUse at={token.last_used_at} />
                  </small>
                </span>
                <IconButton icon={mdiDeleteOutline} label={`Revoke ${token.name}`} onClick={() => askToRevoke(token)} />
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}

export function LastUse({ at }: { at: string | null }) {
  if (!at) return <>no use recorded</>;
  return (
    <>
      last used <RelativeTime at={at} />
    </>
  );
}

function Expiry({ at }: { at: string }) {
  return (
    <>
      {Date.parse(at) > Date.now() ? " · expires " : " · expired "}
      <DateTime at={at} />
    </>
  );
}

function Reach({ token }: { token: Token }) {
  const [noun, ids] = token.device_ids ? ["device", token.device_ids] : ["home", token.home_ids];
  const nameOf = (id: string) =>
    get<{ name: string }>(`/${noun}s/${id}`).then(
      (found) => found.name,
      (error) => (hasCode(error, "not_found") ? `a ${noun} that you no longer have` : Promise.reject(error)),
    );
  const names = useLoad(() => Promise.all((ids ?? []).slice(0, MAX_NAMES).map(nameOf)), [token.id]).data;
  if (!ids) return <>all homes</>;
  if (!names) return <>only some {noun}s</>;
  return <>{`only ${names.join(", ")}${ids.length > names.length ? ` and ${ids.length - names.length} more` : ""}`}</>;
}
