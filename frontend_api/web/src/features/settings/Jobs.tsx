import { useEffect, useState } from "preact/hooks";
import { API, call, get, type Page } from "../../api/client";
import type { Job } from "../../api/types";
import { useHome } from "../../live/home";
import { Card, When } from "../../ui/basics";
import { Field, Form } from "../../ui/Form";
import { Loaded, useLoad } from "../../ui/loading";

export function Jobs() {
  const live = useHome();
  const [busy, setBusy] = useState(false);
  const jobs = useLoad(() => get<Page<Job>>(`${live.path}/jobs?limit=5`), [], busy ? 700 : undefined);
  useEffect(() => setBusy(!!jobs.data?.items.some((job) => !job.finished_at)), [jobs.data]);

  async function startExport(text: (name: string) => string) {
    const at = (name: string, time: string) => (text(name) ? new Date(`${text(name)}T${time}`).toISOString() : null);
    await call("POST", `${live.path}/exports`, { from: at("from", "00:00"), to: at("to", "23:59:59.999") });
    jobs.reload();
  }

  return (
    <Card title="Export history">
      <Form submit="Export as CSV" onSubmit={startExport}>
        <div class="pair">
          <Field name="from" label="From" type="date" optional hint="Empty: the beginning" />
          <Field name="to" label="To" type="date" optional hint="Empty: now" />
        </div>
      </Form>
      <Loaded from={jobs}>
        {({ items }) => (
          <ul class="rows">
            {items.map((job) => (
              <li key={job.id}>
                <span>
                  <When at={job.created_at} />
                  <small class={job.error ? "error" : ""}>{job.error ?? `${job.kind}, ${job.status}`}</small>
                </span>
                {!job.finished_at && <progress value={job.progress} aria-label="Progress" />}
                {job.status === "done" && (
                  <a class="button" href={`${API}/jobs/${job.id}/result`} download>
                    Download
                  </a>
                )}
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}
