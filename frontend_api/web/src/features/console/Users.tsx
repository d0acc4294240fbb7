import { mdiAccountCancelOutline, mdiAccountCheckOutline, mdiDeleteOutline, mdiLockReset, mdiShieldRemoveOutline } from "@mdi/js";
import { useState } from "preact/hooks";
import { get, type Page, user } from "../../api/client";
import { Card, RelativeTime } from "../../ui/basics";
import { Loaded, useLoad } from "../../ui/loading";
import { Menu } from "../../ui/Menu";
import { pluralize } from "./graph";
import { SignInPolicy } from "./SignInPolicy";
import { addUser, deleteUser, disableUser, enableUser, type Person, resetPassword, resetSecondFactor } from "./userActions";

export function Users() {
  const [search, setSearch] = useState("");
  const query = new URLSearchParams({ limit: "50", ...(search && { search }) });
  const users = useLoad(() => get<Page<Person>>(`/admin/users?${query}`), [search]);
  return (
    <>
      <SignInPolicy onChange={users.reload} />
      <Card title="Users" action={<button onClick={() => addUser(users.reload)}>Add user</button>}>
        <input type="search" aria-label="Search users" placeholder="Search users" maxLength={100} onInput={(event) => setSearch(event.currentTarget.value.trim())} />
        <Loaded from={users}>
          {({ items, next }) => (
            <ul class="rows">
              {items.length === 0 && <li class="muted">Nobody matches. Try a part of the email address.</li>}
              {items.map((person) => (
                <UserRow key={person.id} person={person} onChange={users.reload} />
              ))}
              {next && <li class="muted">These are the newest {items.length}. Search to find the others.</li>}
            </ul>
          )}
        </Loaded>
      </Card>
    </>
  );
}

function describeHomes({ homes, shared_homes, buildings }: Person) {
  return pluralize(homes + shared_homes, "home") + (shared_homes ? ` (owns ${homes || "none"})` : "") + (buildings ? ` · ${pluralize(buildings, "building")}` : "");
}

function UserRow({ person, onChange }: { person: Person; onChange: () => void }) {
  const actions = [
    { label: "Reset password", icon: mdiLockReset, onSelect: () => resetPassword(person, onChange) },
    person.second_factor && { label: "Reset second factor", icon: mdiShieldRemoveOutline, onSelect: () => resetSecondFactor(person, onChange) },
    person.disabled
      ? { label: "Enable", icon: mdiAccountCheckOutline, onSelect: () => enableUser(person, onChange) }
      : { label: "Disable", icon: mdiAccountCancelOutline, onSelect: () => disableUser(person, onChange) },
    { label: "Delete", icon: mdiDeleteOutline, danger: true, onSelect: () => deleteUser(person, onChange) },
  ];
  return (
    <li>
      <span>
        {person.name} {person.operator && <span class="badge good">operator</span>} {person.disabled && <span class="badge bad">disabled</span>}{" "}
        {person.second_factor && <span class="badge">second factor</span>}
        {person.needs_second_factor && <span class="badge warn">no second factor yet</span>}
        <small>
          {person.email} · {describeHomes(person)} · joined <RelativeTime at={person.created_at} />
        </small>
      </span>
      {person.id !== user.value?.id && <Menu label={`Manage ${person.email}`} items={actions} />}
    </li>
  );
}
