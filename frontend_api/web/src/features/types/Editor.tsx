import { mdiPlus } from "@mdi/js";
import { useLocation } from "preact-iso";
import { useState } from "preact/hooks";
import { call, get } from "../../api/client";
import { startEdit } from "../../api/editing";
import type { Property, Schemas } from "../../api/types";
import { Icon, PageHeader } from "../../ui/basics";
import { ConsequenceList, Preview } from "../../ui/consequences";
import { DraftForm } from "../../ui/DraftForm";
import { Field } from "../../ui/Form";
import { Loaded, useLoad } from "../../ui/loading";
import { toast } from "../../ui/toasts";
import { PropertyFields, propertyFrom } from "./PropertyFields";
import "./types.css";

type DeviceType = Schemas["DeviceType"];
type Redefined = Schemas["RedefinedDeviceType"];

let lastRowId = 0;
const rowFor = (stored?: Property) => ({ id: ++lastRowId, stored });

export default function Editor({ typeKey }: { typeKey?: string }) {
  const stored = useLoad(async () => (typeKey ? get<DeviceType>(`/device-types/${encodeURIComponent(typeKey)}`) : null), [typeKey]);
  return <Loaded from={stored}>{(type) => <TypeForm key={type?.key} type={type} />}</Loaded>;
}

function TypeForm({ type }: { type: DeviceType | null }) {
  const { route } = useLocation();
  const [rows, setRows] = useState(() => type?.properties.map((each) => rowFor(each)) ?? [rowFor()]);
  const [saveChanges] = useState(() => type && startEdit<DeviceType, Redefined>(`/device-types/${type.key}`, type, { method: "PUT" }));
  const [preview] = useState(() => new Preview());

  async function save(text: (name: string) => string) {
    const definition = { name: text("name"), properties: rows.map((row, index) => propertyFrom(text, index, row.stored)) };
    if (type && saveChanges) {
      await preview.requireSeen(call("POST", `/device-types/${type.key}/consequences`, definition));
      const saved = await saveChanges(definition);
      const count = "devices_changed" in saved ? saved.devices_changed : 0;
      toast(`Saved. ${count > 1 ? `${count} devices` : `${count || "No"} device`} changed with it.`);
    } else {
      await call("POST", "/device-types", { ...definition, key: text("key").trim() });
      toast("Saved. You can now add devices of this type.");
    }
    route("/device-types");
  }

  return (
    <>
      <PageHeader title={type?.name ?? "New device type"} subtitle={type && `Key: ${type.key}`} back={{ href: "/device-types", label: "Device types" }} />
      <section class="card type-editor">
        <DraftForm submit="Save type" onSubmit={save} onCancel={() => route("/device-types")}>
          <div class="type-fields">
            <Field name="name" label="Type name" initial={type?.name} hint="Such as Garden valve" />
            {!type && <Field name="key" label="Type key" hint="For the API and imports, such as garden_valve" />}
          </div>
          {rows.map((row, index) => (
            <PropertyFields
              key={row.id}
              position={index}
              stored={row.stored}
              remove={rows.length > 1 ? () => setRows(rows.filter((each) => each !== row)) : undefined}
            />
          ))}
          <div>
            <button type="button" onClick={() => setRows([...rows, rowFor()])}>
              <Icon path={mdiPlus} /> Add property
            </button>
          </div>
          <ConsequenceList preview={preview} />
        </DraftForm>
      </section>
    </>
  );
}
