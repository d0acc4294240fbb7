import { mdiChip } from "@mdi/js";
import { useLocation } from "preact-iso";
import { ApiError, call, getAll } from "../../api/client";
import type { Schemas } from "../../api/types";
import { EmptyState, Notice, PageHeader } from "../../ui/basics";
import { Field, Form } from "../../ui/Form";
import { Loaded, useLoad } from "../../ui/loading";
import { formatDuration } from "../automations/describe";
import { LIST, pageOf, type Rollout, useTypeNames } from "./model";
import "./rollouts.css";

type Image = Schemas["Firmware"];

const MOST_STAGES = 10;
const durations = (...seconds: number[]) => seconds.map((each) => [String(each), each ? formatDuration(each) : "No wait"] as const);

function readStages(text: string): number[] {
  const stages = text.toLowerCase().replace("all", "100").split(/[\s,;%]+/).filter(Boolean).map(Number);
  if (stages.length <= MOST_STAGES && stages.at(-1) === 100 && stages.every((each, at) => each > (stages[at - 1] ?? 0))) return stages;
  const message = `Give up to ${MOST_STAGES} rising percentages that end with 100, such as 5, 25, 100.`;
  throw new ApiError({ status: 422, code: "invalid_input", detail: message, errors: [{ field: "stages", message }] });
}

export default function NewRollout() {
  const images = useLoad(() => getAll<Image>("/firmware"), []);
  return (
    <>
      <PageHeader title="New roll-out" back={LIST} />
      <Loaded from={images}>
        {(all) =>
          all.length ? (
            <Plan images={all} />
          ) : (
            <EmptyState icon={mdiChip} title="No firmware yet">
              <a class="button primary" href="/fleet/firmware">
                Upload an image
              </a>
            </EmptyState>
          )
        }
      </Loaded>
    </>
  );
}

function Plan({ images }: { images: Image[] }) {
  const { query, route } = useLocation();
  const nameOf = useTypeNames();
  const asked = images.find((each) => each.id === query.firmware);
  async function start(text: (name: string) => string) {
    const numbers = ["per_minute", "max_failure_percent", "timeout_s", "soak_s"].map((name) => [name, Number(text(name))]);
    const body = { firmware_id: text("firmware_id"), stages: readStages(text("stages")), ...Object.fromEntries(numbers) };
    route(pageOf(await call<Rollout>("POST", "/rollouts", body)), true);
  }
  return (
    <div class="card rollout-form">
      {query.firmware && !asked && <Notice>That image has been deleted. Choose another.</Notice>}
      <Form submit="Start roll-out" onSubmit={start} onCancel={() => route(LIST.href)}>
        <Field name="firmware_id" label="Image" initial={asked?.id} options={images.map((each) => [each.id, `${nameOf(each.type)} ${each.version}`])} hint="It goes to your devices of that type that have reported another version." />
        <Field name="stages" label="Stages, in percent" initial="5, 25, 100" hint="The share of the devices that is reached by the end of each stage." />
        <Field name="soak_s" label="Wait between stages" initial={60} options={durations(0, 60, 600, 3600, 21_600, 86_400, 604_800)} hint="Time for a fault to show before more devices get it." />
        <Field name="per_minute" label="Devices a minute" type="number" initial={120} />
        <Field name="max_failure_percent" label="Halt when failures pass, in percent" type="number" initial={10} hint="A refusal, a roll-back and silence all count. You then get an alert." />
        <Field name="timeout_s" label="Time limit" initial={900} options={durations(60, 300, 900, 3600, 21_600, 86_400)} hint="A device has this long to download the image, and again to come back on it." />
      </Form>
    </div>
  );
}
