import { useLocation } from "preact-iso";
import { useEffect } from "preact/hooks";
import { errorMessage, hasCode, user } from "../../api/client";
import type { Schemas } from "../../api/types";
import { SignIn } from "../../shell/SignIn";
import { Notice } from "../../ui/basics";
import { Field, Form } from "../../ui/Form";
import { useFragment } from "../../ui/fragment";
import { Loaded, useLoad } from "../../ui/loading";
import "./claim.css";
import { loadHomes, PlaceForm, preview } from "./PlaceForm";

type Unit = Schemas["ClaimPreview"];

const TITLE = "Add your device";

/** Where a label's QR code leads. The address stays through the sign-in, and the code with it. */
export default function Claim() {
  const code = useFragment();
  useEffect(() => void (document.title = `${TITLE} · smarthome`), []);
  if (!user.value) return <SignIn purpose={{ title: TITLE, text: "Sign in or create an account. Next you choose its home and its room." }} />;
  return <section class="card claim">{code ? <Lookup key={code} code={code} /> : <CodeForm />}</section>;
}

async function lookUp(code: string) {
  try {
    const [unit, homes] = await Promise.all([preview(code), loadHomes()]);
    return { unit, homes };
  } catch (error) {
    if (hasCode(error, "invalid_input")) return { refusal: "This link is damaged. Type the code from the label." };
    if (hasCode(error, "unknown_code", "already_claimed", "batch_revoked")) return { refusal: errorMessage(error) };
    throw error;
  }
}

function Lookup({ code }: { code: string }) {
  const loading = useLoad(() => lookUp(code), []);
  return (
    <>
      {!loading.data && loading.error && <h1>{TITLE}</h1>}
      <Loaded from={loading}>
        {({ unit, homes, refusal }) => {
          if (!unit) return <CodeForm code={code} refusal={refusal} onFree={loading.reload} />;
          if (unit.device_id) return <AlreadyYours unit={unit} />;
          return (
            <>
              <Heading title={TITLE} unit={unit} />
              <PlaceForm code={code} name={unit.type_name} homes={homes} onTheirs={loading.reload} />
              <small class="muted">Once it is added, its maker can update its firmware and see its version and connection log, but no readings, no addresses and nothing else of your home.</small>
            </>
          );
        }}
      </Loaded>
    </>
  );
}

function Heading({ title, unit }: { title: string; unit: Unit }) {
  return (
    <div>
      <h1>{title}</h1>
      <p class="muted">
        {unit.type_name} · <code>{unit.serial}</code>
      </p>
    </div>
  );
}

function AlreadyYours({ unit }: { unit: Unit }) {
  return (
    <>
      <Heading title="You have this device already" unit={unit} />
      <p>To move it to another home or to pass it on, release it on its page first.</p>
      <a class="button primary" href={`/homes/${unit.home_id}/devices/${unit.device_id}`}>
        Show the device
      </a>
    </>
  );
}

/** `onFree` is for a refused `code` that has been released since. */
function CodeForm({ code, refusal, onFree }: { code?: string; refusal?: string; onFree?: () => void }) {
  const { route } = useLocation();
  async function check(text: (name: string) => string) {
    // A barcode scanner types the QR code's whole link.
    const entered = text("code").replace(/.*#/, "").replace(/[^\w-]/g, "");
    await preview(entered || text("code"));
    if (entered === code) onFree?.();
    else route(`/claim${location.search}#${entered}`, true);
  }
  return (
    <>
      <h1>{TITLE}</h1>
      {refusal ? <Notice>{refusal}</Notice> : <p>Scan the QR code on its label with your phone's camera, or type the code beside it.</p>}
      <Form submit="Continue" onSubmit={check}>
        <Field name="code" label="Claim code" initial={code} hint="16 letters and digits. Case and dashes do not matter." />
      </Form>
    </>
  );
}
