import { mdiPlus, mdiRocketLaunchOutline } from "@mdi/js";
import { useState } from "preact/hooks";
import { get, type Page } from "../../api/client";
import { useLiveLoad } from "../../live/useLiveLoad";
import { EmptyState, Icon, PageHeader, RelativeTime } from "../../ui/basics";
import { Loaded } from "../../ui/loading";
import { LIST, pageOf, type Rollout, useTypeNames } from "./model";
import { ProgressBar, progressText, StatusBadge } from "./parts";

const PAGE_SIZE = 20;
const MAX_SHOWN = 1000;

export default function Rollouts() {
  const [limit, setLimit] = useState(PAGE_SIZE);
  const loading = useLiveLoad(() => get<Page<Rollout>>(`/rollouts?limit=${limit}`), [limit], (message) => message.type === "rollout");
  const nameOf = useTypeNames();
  return (
    <>
      <PageHeader title="Roll-outs">
        <a class="button primary" href={`${LIST.href}/new`}>
          <Icon path={mdiPlus} /> New roll-out
        </a>
      </PageHeader>
      <Loaded from={loading}>
        {({ items, next }) =>
          items.length ? (
            <div class="card">
              <ul class="rows rollout-rows">
                {items.map((rollout) => (
                  <li key={rollout.id} class="linked-row">
                    <div>
                      <a href={pageOf(rollout)}>
                        {nameOf(rollout.type)} {rollout.version}
                      </a>
                      <ProgressBar rollout={rollout} />
                      <small>
                        {progressText(rollout)} · Started <RelativeTime at={rollout.created_at} />
                      </small>
                    </div>
                    <StatusBadge rollout={rollout} />
                  </li>
                ))}
              </ul>
              {next && limit < MAX_SHOWN && <button onClick={() => setLimit(limit + PAGE_SIZE)}>Show older ones</button>}
            </div>
          ) : (
            <EmptyState icon={mdiRocketLaunchOutline} title="No roll-outs yet">
              <p>A roll-out updates devices in stages, and halts by itself if too many fail.</p>
            </EmptyState>
          )
        }
      </Loaded>
    </>
  );
}
