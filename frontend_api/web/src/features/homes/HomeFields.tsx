import type { Home, Schemas } from "../../api/types";
import { Field } from "../../ui/Form";

export function HomeFields({ home }: { home?: Home }) {
  const zone = home?.timezone ?? Intl.DateTimeFormat().resolvedOptions().timeZone;
  const zones = [...new Set([zone, "UTC", ...Intl.supportedValuesOf("timeZone")])].sort();
  return (
    <>
      <Field name="name" label="Name" initial={home?.name} />
      <Field name="timezone" label="Time zone" initial={zone} options={zones.map((each) => [each, each.replace(/_/g, " ")])} />
      {home?.kind !== "fleet" && (
        <div class="field-pair">
          <Field name="latitude" label="Latitude" type="number" optional initial={home?.latitude} hint="Optional, for sunrise and sunset" />
          <Field name="longitude" label="Longitude" type="number" optional initial={home?.longitude} hint="Negative to the west" />
        </div>
      )}
    </>
  );
}

export function homeFrom(text: (name: string) => string): Schemas["NewHome"] {
  const degrees = (name: string) => (text(name) ? Number(text(name)) : null);
  return { name: text("name"), timezone: text("timezone"), latitude: degrees("latitude"), longitude: degrees("longitude") };
}
