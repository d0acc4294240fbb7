import { useLayoutEffect } from "preact/hooks";
import { refreshUser, user } from "../../api/client";
import { signOut } from "../../shell/App";
import { closeDialog, Dialogs } from "../../ui/dialogs";
import { useLoad } from "../../ui/loading";
import { toastError } from "../../ui/toasts";
import { deleteAccount } from "../account/DeleteAccount";
import { AddFactor } from "./SecondFactors";

const CHECK_EVERY_MS = 5000;

/** Stands in for the whole app. The address stays as it is, so its page opens afterwards. */
export default function Required() {
  useLayoutEffect(closeDialog, []);
  // It may have been set up in another tab, or be required no longer. An open dialog is left alone.
  useLoad(async () => document.querySelector("dialog[open]") || refreshUser(), [], CHECK_EVERY_MS);
  return (
    <main class="auth-layout">
      <section class="card">
        <h1>Set up a second factor</h1>
        <p>The operator of this server requires one for {user.value?.email}. Your devices and rules go on meanwhile.</p>
        <AddFactor isFirst hasApp={false} onDone={refreshUser} />
      </section>
      <button class="link" onClick={() => signOut().catch(toastError)}>
        Sign out
      </button>
      <button class="link" onClick={deleteAccount}>
        Delete my account instead
      </button>
      <Dialogs />
    </main>
  );
}
