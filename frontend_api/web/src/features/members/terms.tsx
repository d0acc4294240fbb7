import { useState } from "preact/hooks";
import type { Home } from "../../api/types";
import { When } from "../../ui/basics";
import { Field } from "../../ui/Form";

type Role = Home["role"];

export interface Terms {
  role: Role;
  access_until: string | null;
}

export const ROLES: Record<Role, { name: string; may: string }> = {
  member: { name: "Member", may: "control devices and set up rooms, devices and rules" },
  guest: { name: "Guest", may: "control devices and run scenes" },
  viewer: { name: "Viewer", may: "look, but change nothing" },
  owner: { name: "Owner", may: "do everything, including inviting people and deleting the home" },
};

export function TermsText({ role, access_until }: Terms) {
  return (
    <>
      {ROLES[role].name}
      {access_until && (
        <>
          {" "}
          until <When at={access_until} />
        </>
      )}
    </>
  );
}

export function TermsFields({ terms }: { terms?: Terms }) {
  const [role, setRole] = useState(terms?.role ?? "member");
  const [day, time] = terms?.access_until ? onLocalClock(terms.access_until) : ["", "23:59"];
  return (
    <>
      <div onChange={(event) => setRole((event.target as HTMLSelectElement).value as Role)}>
        <Field
          name="role"
          label="Role"
          initial={role}
          hint={`They can ${ROLES[role].may}.`}
          options={Object.entries(ROLES).map(([key, each]) => [key, each.name])}
        />
      </div>
      {role !== "owner" && (
        <div class="pair">
          <Field
            name="access_until"
            label="Access ends on"
            type="date"
            initial={day}
            optional={role !== "guest"}
            hint={role === "guest" ? undefined : "Empty: it does not end"}
          />
          <Field name="time" label="At" type="time" initial={time} hint="By this device's clock" />
        </div>
      )}
    </>
  );
}

export function termsFrom(text: (name: string) => string): Terms {
  const day = text("access_until");
  return { role: text("role") as Role, access_until: day ? new Date(`${day}T${text("time")}`).toISOString() : null };
}

function onLocalClock(at: string) {
  const moment = new Date(at);
  return new Date(+moment - moment.getTimezoneOffset() * 60_000).toISOString().slice(0, 16).split("T");
}
