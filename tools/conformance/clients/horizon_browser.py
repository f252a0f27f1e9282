"""Takes one step in Horizon, and prints what the page then shows: FILE, which names the step.

It runs in Horizon's environment, which has Selenium.
"""

import json
import os
import sys
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support import expected_conditions as conditions
from selenium.webdriver.support.wait import WebDriverWait

_PATIENCE = 120
_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-dev-shm-usage", "--window-size=1400,1000"),
    *("--no-first-run", "--disable-sync", "--disable-quic"),
    # The browser contacts nothing but Horizon.
    *("--disable-background-networking", "--disable-component-update", "--no-proxy-server"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
# D3 keeps each shape's data on its element.
_GRAPH = """
const shapes = kind => [...document.querySelectorAll(`#topologyCanvasContainer ${kind}`)];
const name = node => node.data.name;
const ends = link => [link.source, link.target].map(name).sort();
return {
    nodes: shapes("g.node").map(shape => name(shape.__data__)),
    links: shapes("line.link").map(shape => ends(shape.__data__)),
};
"""


class Dashboard:
    def __init__(self, driver, url):
        self._driver, self._url = driver, url
        self._wait = WebDriverWait(driver, _PATIENCE, poll_frequency=0.1).until

    def log_in(self, username, password):
        # The first page is otherwise Nova's.
        self._open("auth/login/?next=/project/networks/")
        self._type("username", username)
        self._type("password", password)
        self._submit("#loginBtn")

    def list_networks(self):
        self._open("project/networks/")
        return self._rows("networks")

    def create_network(self, name, cidr):
        self._open("project/networks/")
        self._click("#networks__action_create")
        self._type("net_name", name)
        self._click(".modal .button-next")
        self._type("cidr", cidr)
        self._click(".modal .button-next")
        self._submit(".modal .button-final")
        return self._rows("networks")

    def create_router(self, name, network_id):
        self._open("project/routers/")
        self._click("#routers__action_create")
        self._type("name", name)
        self._choose(network_id)
        self._submit(".modal [type=submit]")
        return self._rows("routers")

    def add_interface(self, router_id, subnet_id):
        self._open(f"project/routers/{router_id}/")
        self._click("a[href$='__interfaces']")
        self._click("#interfaces__action_create")
        self._choose(subnet_id)
        self._submit(".modal [type=submit]")
        self._click("a[href$='__interfaces']")
        return self._rows("interfaces")

    def show_topology(self):
        self._open("project/network_topology/")
        self._click("a[href$='__graph']")
        self._visible("#topologyCanvasContainer g.node")
        self._refuse_complaints()
        return self._driver.execute_script(_GRAPH)

    def _open(self, path):
        self._driver.get(f"{self._url}/{path}")
        self._refuse_complaints()

    def _refuse_complaints(self):
        """Horizon turns most of an API's errors into such a message, and shows the page anyway."""
        alerts = self._driver.find_elements(By.CSS_SELECTOR, ".messages .alert-danger")
        assert not alerts, [alert.get_attribute("textContent").strip() for alert in alerts]

    def _visible(self, selector):
        self._wait(conditions.visibility_of_any_elements_located((By.CSS_SELECTOR, selector)))
        # A dialog slides in, and a click would miss what still moves.
        is_still = "return !jQuery.active && !document.getAnimations().length"
        self._wait(lambda driver: driver.execute_script(is_still))
        found = self._driver.find_elements(By.CSS_SELECTOR, selector)
        return next(element for element in found if element.is_displayed())

    def _click(self, selector):
        self._visible(selector).click()

    def _type(self, field, text):
        self._visible(f"#id_{field}").send_keys(text)

    def _choose(self, value):
        self._click(".modal .themable-select .dropdown-toggle")
        self._click(f".modal [data-select-value='{value}']")

    def _submit(self, selector):
        """Waits for the page that follows."""
        self._driver.execute_script("window.isOldPage = true")
        self._click(selector)
        has_loaded = "return !window.isOldPage && document.readyState == 'complete'"
        self._wait(lambda driver: driver.execute_script(has_loaded))
        self._refuse_complaints()

    def _rows(self, table):
        """Each row's text, by its name."""
        rows = self._visible(f"table#{table}").find_elements(By.CSS_SELECTOR, "tr[data-display]")
        return {row.get_attribute("data-display"): row.text for row in rows}


def main(request):
    options = webdriver.ChromeOptions()
    # As root, Chromium starts only without its sandbox.
    for flag in (*_FLAGS, *(["--no-sandbox"] if os.geteuid() == 0 else [])):
        options.add_argument(flag)
    with webdriver.Remote(request["driver"], options=options) as driver:
        try:
            dashboard = Dashboard(driver, request["horizon"])
            dashboard.log_in(**request["login"])
            print(json.dumps(getattr(dashboard, request["step"])(**request["values"])))
        finally:
            driver.save_screenshot(request["screenshot"])


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text()))
