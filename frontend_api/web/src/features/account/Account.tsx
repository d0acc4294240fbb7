import { mdiDeleteOutline } from "@mdi/js";
import { call, getAll, user } from "../../api/client";
import type { Schemas } from "../../api/types";
import { signOut } from "../../shell/App";
import { fromFeatures } from "../../shell/pages";
import { theme } from "../../shell/theme";
import { Card, DateTime, IconButton, PageHeader } from "../../ui/basics";
import { confirm, openFormDialog } from "../../ui/dialogs";
import { Field } from "../../ui/Form";
import { Loaded, type LoadState, useLoad } from "../../ui/loading";
import { showSecret } from "../../ui/secrets";
import { SegmentedControl } from "../../ui/SegmentedControl";
import { toast, toastError } from "../../ui/toasts";
import { DeleteAccount } from "./DeleteAccount";
import { RevokeTokens } from "./RevokeTokens";

const SCOPES: [string, string][] = [
  ["read", "Read: only look"],
  ["control", "Control: also command devices"],
  ["admin", "Admin: all that you can do"],
];

const THEMES = [["system", "System"], ["light", "Light"], ["dark", "Dark"]] as const;

function changePassword(onChanged: () => void) {
  const fields = (
    <>
      <Field name="current_password" label="Current password" type="password" autocomplete="current-password" />
      <Field name="new_password" label="New password" type="password" autocomplete="new-password" hint="At least 8 characters." />
      <RevokeTokens whose="my" />
    </>
  );
  openFormDialog("Change password", "Change", fields, async (text) => {
    const revoke = !!text("revoke_api_tokens");
    await call("POST", "/auth/password", { current_password: text("current_password"), new_password: text("new_password"), revoke_api_tokens: revoke });
    toast(`Changed. Your other sessions are signed out, and your API tokens ${revoke ? "are revoked" : "still work"}.`);
    onChanged();
  });
}

export default function Account() {
  const tokens = useLoad(() => getAll<Schemas["ApiToken"]>("/tokens"), []);
  return (
    <>
      <PageHeader title={user.value?.name ?? ""} subtitle={user.value?.email}>
        <button onClick={() => changePassword(tokens.reload)}>Change password</button>
        <button onClick={() => signOut().catch(toastError)}>Sign out</button>
      </PageHeader>
      <Card title="Appearance" action={<SegmentedControl<string> label="Theme" options={THEMES} value={theme.value} onChange={(chosen) => (theme.value = chosen)} />}>
        <p class="muted">The choice is kept in this browser.</p>
      </Card>
      <Tokens tokens={tokens} />
      {fromFeatures("accountSections").map((Section) => (
        <Section />
      ))}
      <DeleteAccount />
    </>
  );
}

function Tokens({ tokens }: { tokens: LoadState<Schemas["ApiToken"][]> }) {
  const fields = (
    <>
      <Field name="name" label="Name" hint="What will use it?" />
      <Field name="scope" label="Scope" options={SCOPES} />
    </>
  );
  const create = () =>
    openFormDialog("New API token", "Create", fields, async (text) => {
      const created = await call<Schemas["IssuedToken"]>("POST", "/tokens", { name: text("name"), scope: text("scope") });
      showSecret(created.name, "This token is shown only once. Keep it as you would a password.", {
        Token: created.token,
        "Try it": `curl -H "Authorization: Bearer ${created.token}" ${location.origin}/api/v1/homes`,
      });
      tokens.reload();
    });
  const revoke = (token: Schemas["ApiToken"]) =>
    confirm(`Revoke ${token.name}?`, "Whatever uses it stops working at once.", "Revoke", () =>
      call("DELETE", `/tokens/${token.id}`).then(tokens.reload),
    );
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
                    {token.scope} · made <DateTime at={token.created_at} />
                  </small>
                </span>
                <IconButton icon={mdiDeleteOutline} label={`Revoke ${token.name}`} onClick={() => revoke(token)} />
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}
