"""What a project may hear of a diagnosis: nothing about hosts, OVN or other projects.

Only texts that are known to be about the project's own resources are passed on.
"""

from msgspec.structs import replace

from deuteron.core.findings import Finding, State

ELSEWHERE = "outside of the project"

_OWN_LINKS = ("SQL", "DHCP")
_OWN_CAUSES = (
    *("unbound", "no_egress_rule", "not_announced", "no_member", "vpn_wrong_key"),
    *("vpn_no_proposal", "vpn_wrong_subnets", "vpn_connecting", "vpn_waiting", "vpn_unresolved"),
)
_TEXTS = {
    State.OK: "it works",
    State.SKIPPED: "it was not checked",
    State.NOT_REACHED: "",
    State.WARNING: "the cloud's operator should look at this",
    State.BROKEN: "it fails in a part that only the cloud's operator can see",
}


def of_a_link(finding: Finding) -> Finding:
    is_own = finding.name in _OWN_LINKS or finding.cause in _OWN_CAUSES
    return finding if is_own else without_details(finding)


def without_details(finding: Finding) -> Finding:
    advice = finding.cause and f"Tell the cloud's operator the cause `{finding.cause}`."
    return replace(finding, text=_TEXTS[finding.state], advice=advice)


def of_another_project(finding: Finding) -> Finding:
    """It says no more than a real packet would."""
    if finding.state is not State.BROKEN:
        return Finding(finding.name, State.OK, ELSEWHERE)
    advice = "Ask whoever owns the other end, or the cloud's operator."
    return Finding("way", State.BROKEN, f"it is stopped {ELSEWHERE}", None, "elsewhere", advice)
