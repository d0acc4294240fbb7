import type { Home, Schemas } from "../../api/types";
import { isLock } from "../../devices/locks";
import type { LiveHome } from "../../live/home";
import { DateTime } from "../../ui/basics";

export type Role = Home["role"];

export interface Access {
  role: Role;
  access_from: string | null;
  access_until: string | null;
  device_ids?: string[] | null;
}

export const ROLES: Record<Role, { name: string; abilities: string; asStaff?: string }> = {
  member: {
    name: "Member",
    abilities: "control devices and set up rooms, devices and rules",
    asStaff: "set up rooms, devices and rules in every home of the building",
  },
  guest: { name: "Guest", abilities: "control devices and run scenes" },
  viewer: { name: "Viewer", abilities: "look, but change nothing", asStaff: "look at every home of the building, but change nothing" },
  owner: {
    name: "Owner",
    abilities: "do everything, including inviting people and deleting the home",
    asStaff: "manage the building and all its homes, including staff and tenancies",
  },
  resident: { name: "Resident", abilities: "control devices, add devices, scenes and rules, and invite a household, but not change what the owner installed" },
};

export const HEALTH = "alerts, the health of devices and meter totals";

export const countOf = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export const isAhead = (at: string | null | undefined): at is string => !!at && Date.parse(at) > Date.now();

export const hasResidents = (members: Schemas["Member"][]) => members.some((each) => each.role === "resident");

const MAX_NAMED = 6;

/** Locks come first, so that they are among those named. */
export function namesOfDevices(live: LiveHome, ids: string[]) {
  const known = ids.flatMap((id) => live.devices.value.get(id)?.peek() ?? []);
  const names = known.sort((a, b) => Number(isLock(b)) - Number(isLock(a))).slice(0, MAX_NAMED).map((each) => each.name);
  if (!names.length) return countOf(ids.length, "device");
  return names.join(", ") + (ids.length > names.length ? ` and ${ids.length - names.length} more` : "");
}

/** Goes on from "You can" or "They can". */
export function abilitiesOf(role: Role, { isBuilding = false, isLimited = false, healthOnly = false, isLet = false }) {
  if (healthOnly) return `see ${HEALTH}${role === "owner" || role === "member" ? ", and look after the installation" : ""}, but control nothing while the home is let`;
  if (isLimited) return `${role === "guest" ? "see and control" : "see"} the chosen devices, and nothing else`;
  if (isLet && role === "owner") return "control devices while you are let in, look after the installation, invite people and make the move-out";
  return (isBuilding && ROLES[role].asStaff) || ROLES[role].abilities;
}

export function Period({ from, until, zone }: { from?: string | null; until: string | null; zone?: string }) {
  return (
    <>
      {isAhead(from) && (
        <>
          {" "}
          from <DateTime at={from} zone={zone} />
        </>
      )}
      {until && (
        <>
          {" "}
          until <DateTime at={until} zone={zone} />
        </>
      )}
    </>
  );
}

export function AccessText({ role, access_from, access_until, timezone }: Access & { timezone?: string }) {
  return (
    <>
      {ROLES[role].name}
      <Period from={access_from} until={access_until} zone={timezone} />
    </>
  );
}
