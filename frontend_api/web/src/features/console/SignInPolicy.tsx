import { call, get } from "../../api/client";
import type { Schemas } from "../../api/types";
import { Card } from "../../ui/basics";
import { openFormDialog } from "../../ui/dialogs";
import { Field } from "../../ui/Form";
import { Loaded, useLoad } from "../../ui/loading";

type Policy = Schemas["SignInPolicy"];

const PATH = "/admin/sign-in-policy";
const WHO: Record<Policy["second_factor_for"], string> = { nobody: "Nobody", operators: "Operators", everyone: "Everyone" };

export function SignInPolicy({ onChange }: { onChange: () => void }) {
  const policy = useLoad(() => get<Policy>(PATH), []);
  function change() {
    const fields = (
      <>
        <Field name="second_factor_for" label="Required of" options={Object.entries(WHO)} initial={policy.data?.second_factor_for} />
        <p class="muted">Whoever lacks one can still sign in, but can then do nothing until they have set one up. That also stops programs that sign in with a password. API tokens, devices and rules go on.</p>
      </>
    );
    openFormDialog("Require a second factor", "Save", fields, async (text) => {
      await call("PUT", PATH, { second_factor_for: text("second_factor_for") });
      policy.reload();
      onChange();
    });
  }
  return (
    <Card title="Second factor" action={policy.data && <button onClick={change}>Change</button>}>
      <Loaded from={policy}>{({ second_factor_for: who }) => <p>A passkey or an authenticator app is {who === "nobody" ? "optional" : `required of ${who}`}.</p>}</Loaded>
    </Card>
  );
}
