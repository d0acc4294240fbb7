import { useState } from "preact/hooks";
import type { Home } from "../../api/types";
import { DateTime } from "../../ui/basics";
import { Field } from "../../ui/Form";
import { dateAndTimeAt, fromDateAndTime, pageZone, zoneNote } from "../../ui/localTime";

type Role = Home["role"];

export interface Access {
  role: Role;
  access_until: string | null;
}

export const ROLES: Record<Role, { name: string; abilities: string }> = {
  member: { name: "Member", abilities: "control devices and set up rooms, devices and rules" },
  guest: { name: "Guest", abilities: "control devices and run scenes" },
  viewer: { name: "Viewer", abilities: "look, but change nothing" },
  owner: { name: "Owner", abilities: "do everything, including inviting people and deleting the home" },
};

export function AccessText({ role, access_until, timezone }: Access & { timezone?: string }) {
  return (
    <>
      {ROLES[role].name}
      {access_until && (
        <>
          {" "}
          until <DateTime at={access_until} zone={timezone} />
        </>
      )}
    </>
  );
}

export function AccessFields({ access }: { access?: Access }) {
  const [role, setRole] = useState(access?.role ?? "member");
  const [day, time] = access?.access_until ? localDateAndTime(access.access_until) : ["", "23:59"];
  return (
    <>
      <div onChange={(event) => setRole((event.target as HTMLSelectElement).value as Role)}>
        <Field
          name="role"
          label="Role"
          initial={role}
          hint={`They can ${ROLES[role].abilities}.`}
          options={Object.entries(ROLES).map(([key, each]) => [key, each.name])}
        />
      </div>
      {role !== "owner" && (
        <div class="field-pair">
          <Field
            name="access_until"
            label="Access ends on"
            type="date"
            initial={day}
            optional={role !== "guest"}
            hint={role === "guest" ? undefined : "Empty: it does not end"}
          />
          <Field name="time" label="At" type="time" initial={time} hint={zoneNote(pageZone.value)} />
        </div>
      )}
    </>
  );
}

export function accessFrom(text: (name: string) => string, old?: Access): Access {
  const [role, day, time] = [text("role") as Role, text("access_until"), text("time")];
  // The fields show no seconds, so an end that was left alone stays as it is stored.
  if (old?.access_until && localDateAndTime(old.access_until).join() === [day, time].join()) return { role, access_until: old.access_until };
  return { role, access_until: day ? new Date(1000 * fromDateAndTime(day, time, pageZone.value)).toISOString() : null };
}

function localDateAndTime(at: string) {
  return dateAndTimeAt(Date.parse(at) / 1000, pageZone.value);
}
