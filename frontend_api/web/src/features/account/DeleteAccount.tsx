import { call, user } from "../../api/client";
import { Card } from "../../ui/basics";
import { openFormDialog } from "../../ui/dialogs";
import { Field } from "../../ui/Form";
import { toast } from "../../ui/toasts";

function deleteAccount() {
  const fields = (
    <>
      <p>The homes that are yours alone are deleted too, with their devices, rules and history. This cannot be undone.</p>
      <Field name="password" label="Your password" type="password" autocomplete="current-password" />
    </>
  );
  async function erase(text: (name: string) => string) {
    await call("POST", "/auth/delete-account", { password: text("password") });
    user.value = null;
    toast("Your account is deleted.");
  }
  openFormDialog("Delete your account?", "Delete for good", fields, erase, true);
}

export function DeleteAccount() {
  const button = (
    <button class="danger" onClick={deleteAccount}>
      Delete account
    </button>
  );
  return (
    <Card title="Delete your account" action={button}>
      <p class="muted">A home that you share needs another owner first. Export any history that you want to keep.</p>
    </Card>
  );
}
