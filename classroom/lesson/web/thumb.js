// Makes every control on the page safe to work with a thumb.

// For this long after a press, the student has not yet read what it changed.
const READING_MS = 550;

export function steadyControls() {
  ignoreDoublePresses();
  holdStill();
}

/**
 * A click, a tap, or Enter or the space bar on a button. A key has no `point`.
 * @typedef {{ button: HTMLElement, meaning: string, time: number, point: Point | null }} Press
 */

/** @param {HTMLElement} button */
const meaningOf = (button) => `${button.textContent} ${button.getAttribute("aria-expanded")}`;

/**
 * Whether a press repeats the last one at once, and yet would do something else. That is so if
 * the button has changed its meaning, or another has come under the thumb or taken the focus.
 * @type {(press: Press, last: Press) => boolean}
 */
const isSlip = ({ button, meaning, time, point }, last) => {
  const isSameDevice = Boolean(point) === Boolean(last.point);
  if (!isSameDevice || time - last.time >= READING_MS) return false;
  if (button === last.button) return meaning !== last.meaning;
  if (!last.point) return true;
  const { left, top, right, bottom } = button.getBoundingClientRect();
  const [x, y] = last.point;
  return left <= x && x <= right && top <= y && y <= bottom;
};

function ignoreDoublePresses() {
  /** @type {Press | null} */
  let last = null;

  /** @param {MouseEvent} event */
  function vet(event) {
    const button = event.target instanceof Element && event.target.closest("button");
    if (!button) return;
    /** @type {Point | null} A click that came from a key has no `detail`. */
    const point = event.detail ? [event.x, event.y] : null;
    const press = { button, meaning: meaningOf(button), time: event.timeStamp, point };
    if (button.getAttribute("aria-disabled") === "true" || (last && isSlip(press, last))) {
      event.preventDefault();
      return event.stopPropagation();
    }
    // A number key names its move, so the click that the page makes of it is no press.
    if (event.isTrusted) last = press;
    // Safari does not focus a button that is clicked.
    button.focus({ preventScroll: true });
  }

  /** @param {KeyboardEvent} event Any other key, such as Tab, shows that the next press is meant. */
  function forget({ key }) {
    if (key !== "Enter" && key !== " ") last = null;
  }
  document.addEventListener("click", vet, { capture: true });
  document.addEventListener("keydown", forget, { capture: true });
}

/** If what stands above the control last used grows, the page scrolls to keep that in its place. */
function holdStill() {
  /** @type {Element | null} */
  let control = null;
  let offset = 0;

  /** @param {Event} event */
  function hold({ target }) {
    control = target instanceof Element ? target.closest("button, select, input") : null;
    if (!control) return;
    // At the top of the page there is no room to scroll back, so these never shrink.
    for (const box of control.closest("section")?.querySelectorAll(".steady") ?? []) {
      box.setAttribute("style", `min-height: ${box.getBoundingClientRect().height}px`);
    }
    offset = control.getBoundingClientRect().top + scrollY;
  }

  function follow() {
    if (!control?.isConnected) return;
    const { top, height } = control.getBoundingClientRect();
    const shift = top + scrollY - offset;
    offset += shift;
    const wasInView = top - shift > -height && top - shift < innerHeight;
    if (wasInView && Math.abs(shift) > 0.5) scrollBy(0, shift);
  }

  for (const kind of ["click", "input"]) document.addEventListener(kind, hold, { capture: true });
  new MutationObserver(follow).observe(document.body, { childList: true, subtree: true });
}
