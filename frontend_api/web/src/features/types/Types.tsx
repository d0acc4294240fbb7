import { mdiDeleteOutline, mdiPlus } from "@mdi/js";
import { call, getAll } from "../../api/client";
import type { Schemas } from "../../api/types";
import { labelOf } from "../../devices/describe";
import { Card, Icon, IconButton, PageHeader } from "../../ui/basics";
import { confirm } from "../../ui/dialogs";
import { Loaded, useLoad } from "../../ui/loading";

type DeviceType = Schemas["DeviceType"];

const summaryOf = (type: DeviceType) => (type.self_describing ? "Describes itself" : type.properties.map(labelOf).join(", "));

export default function Types() {
  const types = useLoad(() => getAll<DeviceType>("/device-types"), []);
  const remove = (type: DeviceType) =>
    confirm(`Delete ${type.name}?`, "Devices of this type keep working, and units that you have made can still be claimed. You cannot add more of either.", "Delete", () =>
      call("DELETE", `/device-types/${type.key}`).then(types.reload),
    );
  return (
    <>
      <PageHeader title="Device types" subtitle="A type lists what a device measures and what can be set.">
        <a class="button primary" href="/new-device-type">
          <Icon path={mdiPlus} /> New type
        </a>
      </PageHeader>
      <Loaded from={types}>
        {(items) => {
          const own = items.filter((each) => each.custom);
          return (
            <div class="columns">
              <Card title="Yours">
                {own.length === 0 && (
                  <p class="muted">Built something of your own? Choose New type, and it gets controls, charts and rules like any other.</p>
                )}
                <ul class="rows">
                  {own.map((type) => (
                    <li key={type.key} class="linked-row">
                      <span>
                        <a href={`/device-types/${type.key}`}>{type.name}</a>
                        <small>{summaryOf(type)}</small>
                      </span>
                      <IconButton icon={mdiDeleteOutline} label={`Delete ${type.name}`} onClick={() => remove(type)} />
                    </li>
                  ))}
                </ul>
                <div class="actions">
                  <a class="button" href="/fleet/batches">
                    Make units to sell
                  </a>
                </div>
              </Card>
              <Card title="Built in">
                <ul class="rows">
                  {items
                    .filter((each) => !each.custom)
                    .map((type) => (
                      <li key={type.key}>
                        <span>
                          {type.name}
                          <small>{summaryOf(type)}</small>
                        </span>
                      </li>
                    ))}
                </ul>
              </Card>
            </div>
          );
        }}
      </Loaded>
    </>
  );
}
