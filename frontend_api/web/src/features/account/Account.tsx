import { mdiDeleteOutline } from "@mdi/js";
import { all, call, messageOf, user } from "../../api/client";
import type { Schemas } from "../../api/types";
import { signOut } from "../../shell/App";
import { theme } from "../../shell/theme";
import { Card, Copyable, IconButton, PageHeader, When } from "../../ui/basics";
import { ask, confirm, openDialog } from "../../ui/dialogs";
import { Field } from "../../ui/Form";
import { Loaded, useLoad } from "../../ui/loading";
import { toast } from "../../ui/toasts";

const SCOPES: [string, string][] = [
  ["read", "Read: only look"],
  ["control", "Control: also command devices"],
  ["admin", "Admin: all that you can do"],
];

function changePassword() {
  const fields = (
    <>
      <Field name="current_password" label="Current password" type="password" autocomplete="current-password" />
      <Field name="new_password" label="New password" type="password" autocomplete="new-password" hint="At least 8 characters." />
    </>
  );
  ask("Change password", "Change", fields, async (text) => {
    await call("POST", "/auth/password", { current_password: text("current_password"), new_password: text("new_password") });
    toast("Changed. Your other sessions are signed out.");
  });
}

export default function Account() {
  return (
    <>
      <PageHeader title={user.value?.name ?? ""} subtitle={user.value?.email}>
        <button onClick={changePassword}>Change password</button>
        <button onClick={() => signOut().catch((error) => toast(messageOf(error), true))}>Sign out</button>
      </PageHeader>
      <Card title="Appearance">
        <div class="segments">
          {["System", "Light", "Dark"].map((name) => (
            <button aria-pressed={theme.value === name.toLowerCase()} onClick={() => (theme.value = name.toLowerCase())}>
              {name}
            </button>
          ))}
        </div>
      </Card>
      <Tokens />
    </>
  );
}

function Tokens() {
  const tokens = useLoad(() => all<Schemas["ApiToken"]>("/tokens"), []);
  const fields = (
    <>
      <Field name="name" label="Name" hint="What will use it?" />
      <Field name="scope" label="Scope" options={SCOPES} />
    </>
  );
  const create = () =>
    ask("New API token", "Create", fields, async (text) => {
      const made = await call<Schemas["IssuedToken"]>("POST", "/tokens", { name: text("name"), scope: text("scope") });
      openDialog(made.name, <Copyable label="This token is shown only once" text={made.token} />);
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
                    {token.scope} · made <When at={token.created_at} />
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
