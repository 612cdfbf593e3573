"""Chromium, Firefox and WebKit, worked as a student would: by finger, mouse and keyboard."""

import os
import shutil
from pathlib import Path

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
PROGRAMS = {
    "chromium": os.environ.get("KNOWWHEN_BROWSER"),
    "firefox": os.environ.get("KNOWWHEN_FIREFOX"),
    "webkit": os.environ.get("KNOWWHEN_WEBKIT"),  # Its driver, which knows where the browser is.
}
PHONE, DESKTOP = (320, 568), (1280, 800)
# The page reads the time of each tap from this clock, so the machine's load makes no difference.
CLOCK = """
let now = 0;
window.pauses = [];
for (const kind of ["pointerdown", "keydown"])
  addEventListener(kind, () => { now += window.pauses.shift() ?? 1000; }, true);
Object.defineProperty(Event.prototype, "timeStamp", { get: () => now });
"""
# As in Safari, a click does not move the focus to a button.
NO_FOCUS = """
addEventListener("mousedown", (event) => {
  if (!event.target.closest("button")) return;
  event.preventDefault();
  document.activeElement.blur();
}, true);
"""
# WebKit's driver reports no errors of the page, so the next script that a test runs raises them.
NOTE_ERRORS = 'addEventListener("error", ({ message }) => { window.pageError = message; });'
RAISE_ERRORS = "if (window.pageError) throw new Error(window.pageError);"
FIND = """
const name = arguments[0];
const shown = [...document.querySelectorAll("button")].filter((button) => button.offsetWidth);
const words = (button) => (button.querySelector(".tag") ?? button).textContent.trim();
const named = shown.find((button) => words(button).startsWith(name));
const control = name.startsWith(".") ? document.querySelector(name) : named;
const { top, bottom } = control.getBoundingClientRect();
const mustBeReached = arguments[2] && (top < -1 || bottom > innerHeight + 1);
if (arguments[1] || mustBeReached) control.scrollIntoView({ block: arguments[1] ?? "nearest" });
const box = control.getBoundingClientRect();
"""


def start(name, folder, faults):
    """Firefox gets the dark colours and the others the light ones. None animates."""
    driver = _start_webkit(folder) if name == "webkit" else _start_headless(name, faults)
    driver.set_script_timeout(300)
    return driver


def _start_webkit(folder):
    """It needs a display. Without its toolbar's margins, the window gets as narrow as a phone."""
    from selenium import webdriver

    (theme := folder / "gtk-3.0").mkdir()
    (theme / "settings.ini").write_text("[Settings]\ngtk-enable-animations=0\n")
    (theme / "gtk.css").write_text("* { min-width: 0; padding: 0; margin: 0; border-width: 0 }")
    settings = {f"XDG_{kind}_HOME": str(folder) for kind in ("CONFIG", "CACHE", "DATA")}
    settings |= {"GDK_BACKEND": "x11", "WEBKIT_DISABLE_COMPOSITING_MODE": "1", "NO_AT_BRIDGE": "1"}
    service = webdriver.WebKitGTKService(PROGRAMS["webkit"], env=os.environ | settings)
    return webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service)


def _start_headless(name, faults):
    from selenium import webdriver

    if name == "chromium":
        options = webdriver.ChromeOptions()
        flags = ["force-prefers-reduced-motion", "hide-scrollbars", "disable-gpu"]
        flags += ["disable-background-networking", "disable-component-update"]
        flags += ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
        for flag in flags:
            options.add_argument(f"--{flag}")
        launch, service = webdriver.Chrome, webdriver.ChromeService(shutil.which("chromedriver"))
    else:
        options = webdriver.FirefoxOptions()
        options.set_preference("ui.prefersReducedMotion", 1)
        # It would ask a server for an icon, and log that the page forbids all requests.
        options.set_preference("browser.chrome.site_icons", False)
        options.set_preference("ui.useOverlayScrollbars", 1)
        options.set_preference("layout.css.prefers-color-scheme.content-override", 0)
        launch, service = webdriver.Firefox, webdriver.FirefoxService(shutil.which("geckodriver"))
    options.add_argument("--headless")
    options.binary_location, options.enable_bidi = PROGRAMS[name], True
    driver = launch(options, service)
    driver.script.add_javascript_error_handler(faults.append)
    driver.script.add_console_message_handler(faults.append)
    return driver


class Page:
    """A control is named by how its words start, or by a selector that starts with a dot."""

    def __init__(self, driver, url, size):
        self.driver, self.size = driver, size
        self.is_webkit = driver.name == "MiniBrowser"
        # A tab keeps a lesson's games, so each visit starts by forgetting those of the last.
        driver.execute_script("if (document.querySelector('.lesson')) sessionStorage.clear()")
        driver.get("about:blank")
        self._resize(*size)
        driver.get(url)
        self.js(CLOCK + NO_FOCUS + NOTE_ERRORS)

    def _resize(self, width, height):
        if self.is_webkit:
            toolbar = self.driver.get_window_size()["height"] - self.js("return innerHeight")
            self.driver.set_window_size(width, height + toolbar)
            self.wait_until(f"innerWidth === {width} && innerHeight === {height}")
        else:
            self.driver.browsing_context.set_viewport(
                context=self.driver.current_window_handle,
                viewport={"width": width, "height": height},
            )

    def reload(self):
        self.driver.refresh()
        self.js(CLOCK + NO_FOCUS + NOTE_ERRORS)

    def js(self, body, *arguments):
        return self.driver.execute_script(RAISE_ERRORS + body, *arguments)

    def texts(self, selector):
        script = """return [...document.querySelectorAll(arguments[0])]
          .map((node) => node.innerText ?? node.textContent)"""
        return [" ".join(text.split()) for text in self.js(script, selector)]

    def text(self, selector):
        return self.texts(selector)[0]

    def box(self, name, scroll=None):
        """Its left, top, right and bottom on the screen."""
        if scroll:
            self.js(FIND, name, scroll)
            # Firefox rounds the place that it scrolled to, some frames later.
            for _ in range(3):
                self.wait_until("true")
        return self.js(FIND + "return [box.left, box.top, box.right, box.bottom]", name)

    def is_in_view(self, name):
        _, top, _, bottom = self.box(name)
        return top >= -1 and bottom <= self.size[1] + 1

    def press(self, name, pauses=(1000,)):
        """By finger on a phone, and else by mouse, once after each pause in milliseconds.

        WebKit's driver has no finger.
        """
        from selenium.webdriver.common.actions.action_builder import ActionBuilder
        from selenium.webdriver.common.actions.pointer_input import PointerInput

        aim = "window.pauses = arguments[2]; return [box.x + box.width / 2, box.y + box.height / 2]"
        x, y = self.js(FIND + aim, name, None, list(pauses))
        kind = "touch" if self.size == PHONE and not self.is_webkit else "mouse"
        actions = ActionBuilder(self.driver, mouse=PointerInput(kind, kind), duration=0)
        for _ in pauses:
            actions.pointer_action.move_to_location(x, y).pointer_down().pointer_up()
        actions.perform()
        self.wait_until("!window.pauses.length")

    def double_press(self, name):
        self.press(name, (1000, 200))

    def type(self, *keys, pause=1000):
        """Each key is a character, or a name such as "ARROW_UP". `pause` lies between two."""
        from selenium.webdriver import ActionChains, Keys

        self.js("window.pauses = arguments[0]", [1000] + [pause] * (len(keys) - 1))
        ActionChains(self.driver).send_keys(*(getattr(Keys, key, key) for key in keys)).perform()
        self.wait_until("!window.pauses.length")

    def enter(self, selector, value):
        """Sets a field, or a menu by its words."""
        self.js(
            """const field = document.querySelector(arguments[0]);
            field.focus({ preventScroll: true });
            field.value = arguments[1];
            for (const kind of ["input", "change"])
              field.dispatchEvent(new Event(kind, { bubbles: true }));""",
            selector,
            value,
        )

    def wait_until(self, condition):
        self.js(
            f"""return new Promise((done) => {{
              const look = () => ({condition} ? done() : setTimeout(look, 10));
              requestAnimationFrame(look);
            }})"""
        )

    def run(self, section):
        self.press(f"{section} .run")
        self.wait_until(f"document.querySelector('{section} .run').textContent !== 'Stop'")
        return self.text(f"{section} [role=status]")

    def faults_of_access(self):
        """What axe finds, and whether the page is wider than the screen."""
        faults = self.js(
            AXE.read_text(encoding="utf-8")
            + ";return axe.run({ resultTypes: ['violations'] }).then((all) => all.violations)"
        )
        is_too_wide = self.js("return document.documentElement.scrollWidth") > self.size[0]
        return [(fault["id"], fault["nodes"][0]["html"]) for fault in faults] + [
            "too wide"
        ] * is_too_wide
