import { call, user } from "../../api/client";
import { signOut } from "../../shell/App";
import { fromFeatures } from "../../shell/pages";
import { theme } from "../../shell/theme";
import { Card, PageHeader } from "../../ui/basics";
import { closeDialog, openFormDialog } from "../../ui/dialogs";
import { Field } from "../../ui/Form";
import { SegmentedControl } from "../../ui/SegmentedControl";
import { toast, toastError } from "../../ui/toasts";
import { type Step, withSecondStep } from "../security/proof";
import SecondFactors from "../security/SecondFactors";
import { askInDialog } from "../security/SecondStep";
import { DeleteAccount } from "./DeleteAccount";
import { RevokeTokens } from "./RevokeTokens";
import { Sessions } from "./Sessions";
import { PHONES_FALL_SILENT } from "./signingOut";
import { Tokens } from "./Tokens";

const THEMES = [["system", "System"], ["light", "Light"], ["dark", "Dark"]] as const;

function changePassword() {
  const fields = (
    <>
      <Field name="current_password" label="Current password" type="password" autocomplete="current-password" />
      <Field name="new_password" label="New password" type="password" autocomplete="new-password" hint="At least 8 characters." />
      <RevokeTokens whose="my" />
      <p class="muted">Your other browsers are signed out. {PHONES_FALL_SILENT}</p>
    </>
  );
  async function change(text: (name: string) => string, step: Step) {
    const revoke = !!text("revoke_api_tokens");
    await call("POST", "/auth/password", { current_password: text("current_password"), new_password: text("new_password"), revoke_api_tokens: revoke, ...step });
    closeDialog();
    toast(`Changed. Your other sessions are signed out, and your API tokens ${revoke ? "are revoked" : "still work"}.`);
  }
  openFormDialog("Change password", "Change", fields, (text) => withSecondStep((step) => change(text, step), askInDialog("Change")));
}

export default function Account() {
  return (
    <>
      <PageHeader title={user.value?.name ?? ""} subtitle={user.value?.email}>
        <button onClick={changePassword}>Change password</button>
        <button onClick={() => signOut().catch(toastError)}>Sign out</button>
      </PageHeader>
      <Card title="Appearance" action={<SegmentedControl<string> label="Theme" options={THEMES} value={theme.value} onChange={(chosen) => (theme.value = chosen)} />}>
        <p class="muted">The choice is kept in this browser.</p>
      </Card>
      <SecondFactors />
      <Sessions />
      <Tokens />
      {fromFeatures("accountSections").map((Section) => (
        <Section />
      ))}
      <DeleteAccount />
    </>
  );
}
