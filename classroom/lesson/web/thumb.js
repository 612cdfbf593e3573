// Makes every control on the page safe to work with a thumb.

// A second tap within this time and distance is part of a double tap. People stop to read a
// button whose words have changed, so there the time is longer.
const [DOUBLE_TAP_MS, DOUBLE_TAP_ON_NEW_WORDS_MS, DOUBLE_TAP_PIXELS] = [330, 550, 24];

export function steadyControls() {
  ignoreDoubleTaps();
  holdStill();
}

function ignoreDoubleTaps() {
  /** @type {{ x: number, y: number, time: number, button: HTMLElement, words: string | null } | undefined} */
  let last;

  /** @type {(event: MouseEvent, button: HTMLElement) => boolean} */
  const isSecondTap = (event, button) => {
    // A click that came from a key has no `detail`.
    if (!last || !event.detail || button.classList.contains("repeats")) return false;
    const distance = Math.hypot(event.x - last.x, event.y - last.y);
    const longest = button.textContent === last.words ? DOUBLE_TAP_MS : DOUBLE_TAP_ON_NEW_WORDS_MS;
    const isSamePlace = button === last.button || distance < DOUBLE_TAP_PIXELS;
    return isSamePlace && event.timeStamp - last.time < longest;
  };

  /** @param {MouseEvent} event */
  function vet(event) {
    const button = event.target instanceof Element && event.target.closest("button");
    if (!button) return;
    if (button.getAttribute("aria-disabled") === "true" || isSecondTap(event, button)) {
      event.preventDefault();
      return event.stopPropagation();
    }
    const { x, y, timeStamp: time } = event;
    if (event.detail) last = { x, y, time, button, words: button.textContent };
    // Safari does not focus a button that is clicked.
    button.focus({ preventScroll: true });
  }
  document.addEventListener("click", vet, { capture: true });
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
