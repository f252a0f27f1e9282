"""Debian's Chromium on the console. It can reach only loopback."""

import shutil
import tempfile
from contextlib import ExitStack

from selenium import webdriver
from selenium.common import StaleElementReferenceException, TimeoutException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

_PATIENCE = 90
_ARGUMENTS = (
    "--headless",
    # The sandbox refuses to run as root. The only page is our own.
    "--no-sandbox",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--hide-scrollbars",
)


class Browser:
    def __init__(self, url, size=(1440, 900)):
        self.url, self._size = url, size

    def __enter__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = _program("chromium")
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        with ExitStack() as stack:
            profile = stack.enter_context(
                tempfile.TemporaryDirectory("", "chromium-", ignore_cleanup_errors=True)
            )
            for argument in (*_ARGUMENTS, f"--user-data-dir={profile}"):
                options.add_argument(argument)
            # With a path, Selenium neither fetches a driver nor reports its use.
            service = webdriver.ChromeService(_program("chromedriver"))
            self.driver = stack.enter_context(webdriver.Chrome(options, service))
            self.resize(*self._size)
            self._exit = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._exit.close()

    def resize(self, width, height, scale=1):
        metrics = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def prefer(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def load(self, view=""):
        """A new page, as from a bookmark."""
        self.driver.get("about:blank")
        self.driver.get(f"{self.url}#/{view}")
        self.find("main, .sign-in")

    def open(self, view):
        """Within the page. Returns once the view has replaced the one before."""
        script = """const [hash, done] = arguments;
            addEventListener("hashchange", () => done(), { once: true });
            if (location.hash === hash) dispatchEvent(new Event("hashchange"));
            else location.hash = hash;"""
        self.driver.execute_async_script(script, f"#/{view}")

    def sign_in(self, user, password):
        self.driver.execute_cdp_cmd("Network.clearBrowserCookies", {})
        self.load()
        self.find("[name=user]").send_keys(user)
        self.find("[name=password]").send_keys(password, webdriver.Keys.ENTER)
        self.find("main, .failed")

    def until(self, what, condition):
        wait = WebDriverWait(self.driver, _PATIENCE, 0.05, [StaleElementReferenceException])
        try:
            return wait.until(lambda _: condition())
        except TimeoutException:
            raise AssertionError(f"No {what} in:\n{self.text('body')}\n{self.errors()}") from None

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def find(self, selector):
        return self.until(selector, lambda: self.all(selector))[0]

    def text(self, selector="main"):
        script = """return [...document.querySelectorAll(arguments[0])]
            .map((each) => each.innerText ?? each.textContent).join("\\n")"""
        return self.driver.execute_script(script, selector)

    def see(self, *texts, within="main"):
        self.until(texts, lambda: all(map(self.text(within).__contains__, texts)))

    def click(self, selector, text=""):
        def attempt():
            found = [each for each in self.all(selector) if text in each.text][:1]
            return [each.click() for each in found]

        self.until(f"{selector} {text}", attempt)

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def settle(self):
        """Returns the view's text, once nothing in it is loading."""
        self.until("end of loading", lambda: not self.all("[aria-busy]"))
        return self.text()

    def errors(self):
        """What scripts and the page's policy have logged since the last call."""
        entries = self.driver.get_log("browser")
        return [entry["message"] for entry in entries if entry["source"] != "network"]


def _program(name):
    if (path := shutil.which(name)) is None:
        raise FileNotFoundError(f"{name} is missing; `scripts/setup --dev` installs it")
    return path
