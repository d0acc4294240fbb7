import { useHome } from "../../live/home";
import { useLoad } from "../../ui/loading";
import { getStruck, ReadingRow } from "./ReadingRow";
import type { HistoryProps } from "./readings";

export function StruckReadings({ device, revision, onRevised }: HistoryProps) {
  const live = useHome();
  const { data: struck } = useLoad(() => getStruck(device), [revision], 60_000);
  if (!struck?.length) return null;
  return (
    <details class="struck-list">
      <summary>
        {struck.length} {struck.length === 1 ? "reading is" : "readings are"} struck out
      </summary>
      <ul class="rows readings">
        {struck.map((reading) => (
          <ReadingRow key={reading.id} live={live} device={device} reading={reading} named onRevised={onRevised} />
        ))}
      </ul>
    </details>
  );
}
