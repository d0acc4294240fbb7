import { call, getAll } from "../../api/client";
import type { Schemas } from "../../api/types";
import { showToken } from "../../devices/dialogs";
import { useHome } from "../../live/home";
import { Card, Notice } from "../../ui/basics";
import { confirm } from "../../ui/dialogs";
import { useLoad } from "../../ui/loading";

type SeenToken = Schemas["SeenToken"];

export function SeenTokens({ version }: { version: number }) {
  const live = useHome();
  const seen = useLoad(() => getAll<SeenToken>(`${live.path}/seen-tokens`), [version]);
  const replace = (device: SeenToken) =>
    confirm(`New token for ${device.name}?`, "The device is cut off until you give it the new token.", "Make new token", async () => {
      showToken(live, await call<Schemas["DeviceWithToken"]>("POST", `/devices/${device.id}/token`));
      seen.reload();
    });
  if (!seen.data?.length) return null;
  return (
    <Card title="Tokens to replace">
      <Notice>These tokens were shown to someone who no longer manages this home. With one, they could pose as the device.</Notice>
      <ul class="rows">
        {seen.data.map((device) => (
          <li key={device.id}>
            <span>
              {device.name}
              <small>Seen by {device.seen_by ?? "a deleted account"}</small>
            </span>
            <button aria-label={`New token for ${device.name}`} onClick={() => replace(device)}>
              New token
            </button>
          </li>
        ))}
      </ul>
    </Card>
  );
}
