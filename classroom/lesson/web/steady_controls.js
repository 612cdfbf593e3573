// Guards against accidental double presses, and keeps a control in place when the layout shifts.

// For this long after a press, the student has not yet read what it changed.
const READING_MS = 550;

export function steadyControls() {
  ignoreDoublePresses();
  anchorScrolling();
}

/**
 * A click, a tap, or Enter or the space bar on a button. A key has no `point`.
 * @typedef {{ button: HTMLElement, label: string, time: number, point: Point | null }} Press
 */

/** @param {HTMLElement} button */
const labelOf = (button) => `${button.textContent} ${button.getAttribute("aria-expanded")}`;

/**
 * Whether a press repeats the last one at once, and yet would do something else. That is so if
 * the button's label has changed, or another button has moved under the pointer or has the focus.
 * @type {(press: Press, last: Press) => boolean}
 */
const isAccidental = ({ button, label, time, point }, last) => {
  const isSameDevice = Boolean(point) === Boolean(last.point);
  if (!isSameDevice || time - last.time >= READING_MS) return false;
  if (button === last.button) return label !== last.label;
  if (!last.point) return true;
  const { left, top, right, bottom } = button.getBoundingClientRect();
  const [x, y] = last.point;
  return left <= x && x <= right && top <= y && y <= bottom;
};

function ignoreDoublePresses() {
  /** @type {Press | null} */
  let last = null;

  /** @param {MouseEvent} event */
  function filterClick(event) {
    const button = event.target instanceof Element && event.target.closest("button");
    if (!button) return;
    /** @type {Point | null} A click that came from a key has no `detail`. */
    const point = event.detail ? [event.x, event.y] : null;
    const press = { button, label: labelOf(button), time: event.timeStamp, point };
    if (button.getAttribute("aria-disabled") === "true" || (last && isAccidental(press, last))) {
      event.preventDefault();
      return event.stopPropagation();
    }
    // The page turns a number key into an untrusted click, which is never part of a double press.
    if (event.isTrusted) last = press;
    // Safari does not focus a button that is clicked.
    button.focus({ preventScroll: true });
  }

  /** @param {KeyboardEvent} event Any other key, such as Tab, shows that the next press is meant. */
  function forget({ key }) {
    if (key !== "Enter" && key !== " ") last = null;
  }
  document.addEventListener("click", filterClick, { capture: true });
  document.addEventListener("keydown", forget, { capture: true });
}

/** Scrolls the page when content above the last used control grows, so that it stays in place. */
function anchorScrolling() {
  /** @type {Element | null} */
  let control = null;
  let offset = 0;

  /** @param {Event} event */
  function setAnchor({ target }) {
    control = target instanceof Element ? target.closest("button, select, input") : null;
    if (!control) return;
    // Stop these boxes from shrinking, since the top of the page leaves no room to scroll back.
    for (const box of control.closest("section")?.querySelectorAll(".steady") ?? []) {
      box.setAttribute("style", `min-height: ${box.getBoundingClientRect().height}px`);
    }
    offset = control.getBoundingClientRect().top + scrollY;
  }

  function scrollToMatch() {
    if (!control?.isConnected) return;
    const { top, height } = control.getBoundingClientRect();
    const shift = top + scrollY - offset;
    offset += shift;
    const wasInView = top - shift > -height && top - shift < innerHeight;
    if (wasInView && Math.abs(shift) > 0.5) scrollBy(0, shift);
  }

  for (const kind of ["click", "input"])
    document.addEventListener(kind, setAnchor, { capture: true });
  new MutationObserver(scrollToMatch).observe(document.body, { childList: true, subtree: true });
}
