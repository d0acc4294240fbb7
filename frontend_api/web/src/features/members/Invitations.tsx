import { mdiDeleteOutline } from "@mdi/js";
import { call, getAll } from "../../api/client";
import type { Schemas } from "../../api/types";
import { type LiveHome, useHome } from "../../live/home";
import { Card, Copyable, DateTime, IconButton, Notice } from "../../ui/basics";
import { closeDialog, confirm, openDialog, openFormDialog } from "../../ui/dialogs";
import { Field } from "../../ui/Form";
import { Loaded, useLoad } from "../../ui/loading";
import { AccessFields, accessFrom, AccessText } from "./access";

type Invitation = Schemas["Invitation"];

const DAY_S = 86400;
const LIFETIMES: [string, string][] = [
  ["3600", "1 hour"],
  [`${DAY_S}`, "1 day"],
  [`${7 * DAY_S}`, "7 days"],
  [`${30 * DAY_S}`, "30 days"],
];

export function invite(live: LiveHome, onCreated: () => void) {
  const fields = (
    <>
      <Field name="label" label="Whom is it for?" optional hint="Optional. Only owners see this." />
      <AccessFields />
      <Field name="valid_for_s" label="The link works for" initial={7 * DAY_S} options={LIFETIMES} />
    </>
  );
  openFormDialog("Invite someone", "Make link", fields, async (text) => {
    const body = { ...accessFrom(text), label: text("label").trim() || null, valid_for_s: Number(text("valid_for_s")) };
    const link = await call<Schemas["InvitationLink"]>("POST", `${live.path}/invitations`, body);
    openDialog("Send this link", <InvitationLink link={link} />);
    onCreated();
  });
}

function InvitationLink({ link }: { link: Schemas["InvitationLink"] }) {
  return (
    <div class="stack">
      <p>
        It is shown only now, and works once, until <DateTime at={link.expires_at} />. Whoever opens it first can join, with or
        without an account.
      </p>
      <Copyable label="Invitation link" text={link.url} />
      {/^(127\.|localhost$|\[::1\])/.test(new URL(link.url).hostname) && (
        <Notice>This address works only on the server itself. Open the app under its network address, and invite from there.</Notice>
      )}
      <div class="actions">
        <button class="primary" onClick={closeDialog}>
          Done
        </button>
      </div>
    </div>
  );
}

export function Invitations({ version }: { version: number }) {
  const live = useHome();
  const invitations = useLoad(() => getAll<Invitation>(`${live.path}/invitations`), [version]);
  const withdraw = (invitation: Invitation) =>
    confirm("Withdraw this invitation?", "Its link stops working at once.", "Withdraw", () =>
      call("DELETE", `/invitations/${invitation.id}`).then(invitations.reload),
    );
  return (
    <Card title="Open invitations">
      <Loaded from={invitations}>
        {(items) =>
          items.length === 0 ? (
            <p class="muted">None. Choose Invite to make a link for someone who lives here or is coming to stay.</p>
          ) : (
            <ul class="rows">
              {items.map((each) => (
                <li key={each.id}>
                  <span>
                    {each.label ?? "Anyone with the link"}
                    <small>
                      <AccessText {...each} />
                    </small>
                    <small>
                      The link expires <DateTime at={each.expires_at} />
                    </small>
                  </span>
                  <IconButton icon={mdiDeleteOutline} label={`Withdraw ${each.label ?? "invitation"}`} onClick={() => withdraw(each)} />
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
    </Card>
  );
}
