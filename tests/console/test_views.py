import re

import pytest
from selenium.webdriver import Keys

from deuteron.lab.machines import Outside
from deuteron.lab.processes import LabError

pytestmark = pytest.mark.timeout(600)

ANY_HOST = re.compile(r"(host|gateway)-\d")
PORTS = "[aria-label='Ports that need attention']"


def test_a_dead_host_is_on_the_first_page_and_its_port_says_why(admin):
    admin.until("verdict", lambda: admin.open("health") or "dead: host-3" in admin.settle())
    admin.see("Remedy: Start ovn-controller", within="[aria-label=Checks]")
    assert admin.find(".findings li").get_attribute("class") == "broken"
    admin.see("maintenance", "connected", within="[aria-label=Workers]")
    admin.click(f"{PORTS} a", "wiki-1")
    admin.see("ovn-controller on host-3 does not answer", within=".verdict")


def test_an_unplugged_port_is_understood_in_two_clicks(admin):
    admin.click("nav a", "Boots")
    admin.see("worker-2", "not up +", "Nova answered +")
    admin.until("worker-2 above the good boots", lambda: _order(admin, "worker-2", "done"))
    admin.click("tbody a", "worker-2")
    admin.see("no interface on host-2 has its id as iface-id", within=".verdict")


def _order(browser, first, second):
    text = browser.text("tbody")
    return first in text.partition(second)[0]


def test_a_missing_rule_is_understood_in_one_click_and_drawn(admin):
    admin.until("drop", lambda: admin.open("health") or "web-1 to db-1, tcp 5432" in admin.settle())
    admin.click("[aria-label='Recent drops'] a", "Trace")
    admin.see("It stops at db-1", "no ingress rule of db", "--dst-port 5432", within=".verdict")
    path = {"web-1", "frontend", "edge · shop", "backend", "db-1"}
    assert set(admin.text(".node.on-path .name").splitlines()) == path
    assert len(admin.all(".edge.on-path")) == 4
    assert admin.text(".node.is-end.broken .name") == "db-1"


def test_a_trace_to_the_outside_crosses_its_gateway(admin):
    admin.open("trace")
    admin.find("[name=source]").send_keys("web-2")
    admin.find("[name=target]").send_keys(Outside.FAR_AWAY, Keys.ENTER)
    admin.see("The connection passes", within=".verdict")
    assert admin.text(".node.is-end .name") == "public"
    assert "gateway-" in admin.text(".node.on-path .name")


def test_the_topology_is_coloured_grouped_and_drilled_into(admin):
    admin.open("topology")
    admin.see("public", "gateway-", "edge · analytics", "backend", "db-1", within=".node .name")
    admin.click("[aria-label='Colour by'] a", "Host")
    admin.see("host-1", "host-3", within=".legend")
    admin.click("[aria-label='Group by'] a", "Project")
    admin.click("a.tile", "intranet")
    admin.see("wiki-1", within=".node .name")
    assert "db-1" not in admin.text()
    admin.load(admin.driver.current_url.partition("#/")[2])
    admin.see("The project intranet", "wiki-1")


def test_a_drain_shows_its_moves_and_asks_first(admin, cloud):
    def gateways():
        return {h["host"]: h for h in cloud.lab.api.get("hosts") if h["is_gateway"]}

    host, busy = max(gateways().items(), key=lambda item: item[1]["primary"])
    admin.open("hosts")
    admin.see("host-3", "dead", "none down", "Routers on gateway-1", "2. gateway-")
    admin.click(f"[aria-label='Drain {host}']")
    admin.see(f"{busy['primary']} routers will move", "edge", within="dialog")
    admin.press(Keys.ESCAPE)
    admin.until("end of the dialog", lambda: not admin.all("dialog"))
    assert (gateways()[host]["drained"], gateways()[host]["primary"]) == (False, busy["primary"])

    for verb, is_drained in ("Drain", True), ("Undrain", False):
        admin.click(f"[aria-label='{verb} {host}']")
        admin.click("dialog .primary:enabled")
        admin.until("end of the dialog", lambda: not admin.all("dialog"))
        assert (gateways()[host]["drained"], gateways()[host]["primary"]) == (is_drained, 0)


def test_the_keyboard_leads_from_the_search_to_a_ports_whole_page(admin, cloud):
    port = cloud.lab.api.get(f"ports/{cloud.id_of('db-1')}")
    admin.press("/", port["mac_address"].upper(), Keys.ENTER)
    admin.see("db-1")
    admin.press(Keys.TAB, Keys.ENTER)
    admin.see("Every step works", "Logical_Switch_Port", "Port_Binding", "create port by admin")
    admin.see(port["fixed_ips"][0]["ip_address"], "no ingress rule in group db")
    admin.find("svg.plot polyline")


def test_users_text_stays_text(admin, cloud):
    name = "<img src=x onerror=alert(1)>`<b>"
    network = cloud.lab.api.create("networks", name=name)
    try:
        for view in "search?q=%3Cimg", f"network/{network['id']}", "topology":
            admin.open(view)
            admin.see(name, within="main, .node title")
            assert not admin.all("main img, main b")
    finally:
        cloud.lab.api.delete(f"networks/{network['id']}")


def test_empty_and_failed_states_and_both_themes(admin):
    for view, text in {
        "search?q=nothing": "Nothing matches",
        "topology?project_id=nobody": "nothing to draw",
        "port/gone": "Port gone could not be found",
        "trace?source=gone&target=db-1": "No port has the id or name gone",
        "%E0": "no such page",
    }.items():
        admin.open(view)
        admin.see(text, within=".notice")
    admin.prefer("dark")
    dark = admin.find("body").value_of_css_property("background-color")
    admin.click("[aria-label^=Switch]")
    assert admin.find("body").value_of_css_property("background-color") != dark


def test_a_member_sees_every_view_of_one_project_and_no_host(visit, cloud):
    member, router = visit("shop"), cloud.id_of("edge", "routers", "shop")
    assert "Hosts" not in member.text("nav")
    for view, texts in {
        "health": ["No port is stuck", "web-1 to db-1"],
        "boots": ["web-1", "db-1"],
        "topology": ["public", "frontend", "db-1"],
        "trace?source=web-1&target=db-1&protocol=tcp&port=5432": ["It stops at db-1"],
        "search?q=w": ["web-1", "web-2"],
        f"port/{cloud.id_of('web-1')}": ["Every step works", "History", "Traffic"],
        f"router/{router}": ["Explanation", "History"],
        f"security_group/{cloud.id_of('db', 'security-groups')}": ["ingress IPv4 tcp 22"],
    }.items():
        member.open(view)
        # An agent that is slow to answer is left out of one round of Health's drops.
        if view == "health":
            member.until("drop", lambda: member.open("health") or "to db-1" in member.settle())
        member.settle()
        member.see(*texts)
        source = member.driver.page_source
        assert not member.all(".failed"), member.text(".failed")
        assert not ANY_HOST.search(source), view
        assert not re.search("worker-|wiki-|analytics|OVN rows", source), view
    for view in "hosts", f"port/{cloud.id_of('wiki-1')}", "topology?group_by=host":
        member.open(view)
        member.find(".failed")


def test_signing_out_revokes_a_token_that_scripts_never_saw(visit, cloud):
    member = visit("analytics")
    (cookie,) = member.driver.get_cookies()
    assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Strict")
    assert cookie["path"] == "/networking/console"
    assert cookie["value"] not in cloud.lab.server.log.read_text()
    member.click("button", "Sign out")
    member.find(".sign-in")
    assert member.driver.get_cookies() == []
    with pytest.raises(LabError, match="404"):
        cloud.keystone.request("GET", "auth/tokens", None, {"X-Subject-Token": cookie["value"]})
    member.sign_in("analytics", "wrong")
    member.see("Keystone does not accept", within=".failed")
