// What those who live in a let home should know, and how they take their data along.
import { API } from "../../api/client";
import { useHome } from "../../live/home";
import { Card } from "../../ui/basics";
import { ExportHistory } from "../settings/Jobs";
import { Points } from "./Points";

const SEEN = [
  "Alerts, such as a leak or smoke, also from alarms that you have added.",
  "Of the owner's devices: whether they are online, their batteries, signal and alarms.",
  "Every reading of the owner's meters, which shows when energy is used.",
  "Who the residents are.",
];
const NOT_SEEN = [
  "Doors, motion, lights, temperatures and the timeline.",
  "Your notifications, and your own devices, scenes and automations.",
  "Your list of guests and your phones' topics, even when they are let in.",
];

export function ForHousehold() {
  const live = useHome();
  return (
    <>
      <Card title="What the owner's staff see">
        <Points items={SEEN} />
        <p class="muted">
          They cannot control the home from the app. They can set up the owner's <a href={`${live.path}/automations`}>automations</a>, which you can read, and which never unlock a lock.
        </p>
      </Card>
      <Card title="What they do not see">
        <Points items={NOT_SEEN} />
        <p class="muted">
          A resident can let one of them in for a time, and so can the owner, with a reason and for a day at most. That person then sees the home and all its history since the
          move-in, and can control it if their role allows. The timeline names who did what, your guests too. The owner can also give someone access to some devices until a date. You are told each time. Who is let in shows under <a href={`${live.path}/members`}>Members</a>, where a resident can end it.
        </p>
      </Card>
      <Card title="When you move out">
        <p>
          The owner ends the tenancy. Your household then loses its access at once, and its devices, scenes, automations, history and notifications are erased for good. The
          readings of the owner's meters are kept.
        </p>
        {live.hasRole("resident") && (
          <>
            <p class="muted">Take your data along before then. This file has the devices and their connection logs, the scenes, automations, timeline and notifications. The readings are in the history's export.</p>
            <div class="actions">
              <a class="button" href={`${API}${live.path}/household-export`} download>
                Download as JSON
              </a>
            </div>
          </>
        )}
      </Card>
      {live.hasRole("resident") && <ExportHistory />}
    </>
  );
}
