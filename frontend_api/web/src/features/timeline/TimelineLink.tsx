import type { Device } from "../../api/types";
import { useHome } from "../../live/home";
import { Card } from "../../ui/basics";

/** On a device's page. */
export function TimelineLink({ device }: { device: Device }) {
  const live = useHome();
  if (!live.seesAll || ["template", "fleet"].includes(live.home.value!.kind)) return null;
  const link = (
    <a class="button" href={`${live.path}/timeline?device_id=${device.id}`}>
      Show its timeline
    </a>
  );
  return (
    <Card title="Why did it change?" action={link}>
      <p class="muted">See the person, scene or automation behind each change, and the runs that a condition stopped.</p>
    </Card>
  );
}
