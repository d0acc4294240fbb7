// A double click presses a button once. Its second half does not press what the first brought up, either.

/** Controls that people press several times on purpose. Outside a form, an icon steps, zooms or opens something. */
const REPEATABLE = '[role="switch"], [aria-pressed], .icon-button:not(form *)';
const DOUBLE_TAP_MS = 400;

let isTouch = false;
let last: { button: Element; at: number } | undefined;

const guardedButton = ({ target }: Event) => (target instanceof Element ? target.closest(`button:not(${REPEATABLE})`) : null);

function ignoreSecondClick(event: MouseEvent) {
  const button = guardedButton(event);
  if (!button) return;
  // Not every phone counts taps in `detail`.
  const isDoubleTap = isTouch && last?.button === button && event.timeStamp - last.at < DOUBLE_TAP_MS;
  last = { button, at: event.timeStamp };
  if (event.detail < 2 && !isDoubleTap) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

addEventListener("pointerdown", (event) => (isTouch = event.pointerType === "touch"), true);
addEventListener("click", ignoreSecondClick, true);
// A held Enter key clicks again and again.
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && guardedButton(event) && event.preventDefault(), true);
