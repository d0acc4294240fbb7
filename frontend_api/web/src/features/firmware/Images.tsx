import { mdiChip, mdiDeleteOutline, mdiDownload, mdiFingerprint, mdiUpload } from "@mdi/js";
import { API, call, get, getAll } from "../../api/client";
import type { Schemas } from "../../api/types";
import { isOutdated, useLiveLoad } from "../../live/useLiveLoad";
import { Card, Copyable, DateTime, EmptyState, Icon, PageHeader } from "../../ui/basics";
import { confirm, openDialog } from "../../ui/dialogs";
import { Loaded } from "../../ui/loading";
import { Menu } from "../../ui/Menu";
import { type Firmware, sizeText } from "./imageFiles";
import { UploadForm } from "./ImagesUpload";
import "./images.css";

const TYPES_WITH_FOREIGN_FIRMWARE = ["shelly", "mqtt"];

async function loadImages() {
  const [images, storage, batches, known] = await Promise.all([
    getAll<Firmware>("/firmware"),
    get<Schemas["FirmwareStorage"]>("/fleet/storage"),
    getAll<Schemas["Batch"]>("/batches"),
    getAll<Schemas["DeviceType"]>("/device-types"),
  ]);
  // A map keeps a key's first place and its last name. A deleted type may still have units.
  const types = new Map<string, string>([
    ...images.map((each) => [each.type, each.type] as const),
    ...batches.map((each) => [each.type, each.type_name] as const),
    ...known.filter((each) => each.custom).map((each) => [each.key, each.name] as const),
    ...known.filter((each) => !TYPES_WITH_FOREIGN_FIRMWARE.includes(each.key)).map((each) => [each.key, each.name] as const),
  ]);
  return { images, storage, types };
}

export default function Images() {
  const loading = useLiveLoad(loadImages, [], (message) => isOutdated(message, "firmware"));
  const { data, reload } = loading;
  return (
    <>
      <PageHeader title="Firmware" subtitle="No device is offered an image until you roll it out.">
        {data && (
          <button class="primary" onClick={() => openDialog("Upload an image", <UploadForm types={[...data.types]} maxBytes={data.storage.max_image_bytes} onEnd={reload} />)}>
            <Icon path={mdiUpload} /> Upload an image
          </button>
        )}
      </PageHeader>
      <Loaded from={loading}>
        {({ images, storage, types }) =>
          images.length === 0 ? (
            <EmptyState icon={mdiChip} title="No images yet">
              <p>Upload a build of your firmware, then roll it out to your units in stages.</p>
            </EmptyState>
          ) : (
            <>
              {[...new Set(images.map((each) => each.type))].map((key) => (
                <Card key={key} title={types.get(key)!}>
                  <ul class="rows images">
                    {images
                      .filter((each) => each.type === key)
                      .map((image) => (
                        <ImageRow key={image.id} image={image} name={`${types.get(key)} ${image.version}`} onChange={reload} />
                      ))}
                  </ul>
                </Card>
              ))}
              <p class="muted">
                Your images take {sizeText(storage.used_bytes)} of {sizeText(storage.max_bytes)}.
              </p>
            </>
          )
        }
      </Loaded>
    </>
  );
}

function ImageRow({ image, name, onChange }: { image: Firmware; name: string; onChange: () => void }) {
  const showDetails = () =>
    openDialog(
      name,
      <>
        <Copyable label="SHA-256" text={image.sha256} />
        {image.signature && <Copyable label="Signature" text={image.signature} />}
        <Copyable label="Id, for the API" text={image.id} />
      </>,
    );
  const download = () => Object.assign(document.createElement("a"), { href: `${API}/firmware/${image.id}/image`, download: "" }).click();
  const remove = () =>
    confirm(`Delete ${name}?`, "Devices that run it keep it. To roll it out again, you would have to upload it again.", "Delete", () =>
      call("DELETE", `/firmware/${image.id}`).finally(onChange),
    );
  return (
    <li>
      <span>
        <strong>{image.version}</strong> {image.signature && <span class="badge">With signature</span>}
        <small>
          {sizeText(image.size)} · <DateTime at={image.created_at} />
        </small>
      </span>
      <a class="button" href={`/fleet/rollouts/new?firmware=${image.id}`} aria-label={`Roll out ${name}`}>
        Roll out
      </a>
      <Menu
        label={`More for ${name}`}
        items={[
          { label: "Checksum and id", icon: mdiFingerprint, onSelect: showDetails },
          { label: "Download", icon: mdiDownload, onSelect: download },
          { label: "Delete", icon: mdiDeleteOutline, onSelect: remove, danger: true },
        ]}
      />
      {image.notes && <p class="image-notes">{image.notes}</p>}
    </li>
  );
}
