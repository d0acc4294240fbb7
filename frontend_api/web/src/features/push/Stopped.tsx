import { signal } from "@preact/signals";
import { user } from "../../api/client";
import { Notice } from "../../ui/basics";

const STORAGE_KEY = "push-stopped";
const stored = () => localStorage.getItem(STORAGE_KEY)?.split(",") ?? [];
const stoppedFor = signal(stored());

/** Whether this person's notifications have stopped here without their asking. Several people may share a browser. */
export function setStopped(userId: string, isStopped: boolean) {
  stoppedFor.value = stored().filter((each) => each !== userId).concat(isStopped ? userId : []);
  localStorage.setItem(STORAGE_KEY, stoppedFor.value.join());
}

/** It stays until it is answered, since a missed toast would leave someone counting on alarms. */
export function Stopped() {
  const id = user.value?.id;
  if (!id || !stoppedFor.value.includes(id)) return null;
  return (
    <Notice>
      This phone gets no alarms or notifications any more. <a href="/account#this-phone">Turn them on</a>, or{" "}
      <button class="link" onClick={() => setStopped(id, false)}>
        leave them off
      </button>
      .
    </Notice>
  );
}
