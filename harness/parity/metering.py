"""The scenario about metering labels."""

from harness.parity.builders import MISSING

_LABELS, _RULES = "metering/metering-labels", "metering/metering-label-rules"


def play(t):
    label = t.create(_LABELS, name="all", description="everything")
    t.create(_LABELS, shared=True)
    t.show(_LABELS, {"id": MISSING})
    egress = {"metering_label_id": label["id"], "direction": "egress"}
    rule = t.create(_RULES, egress, remote_ip_prefix="10.0.0.0/24")
    for values in (
        {"remote_ip_prefix": "10.0.0.0/16"},
        {"remote_ip_prefix": "10.0.0.0/16", "excluded": True},
        {"remote_ip_prefix": "10.1.0.7/24"},
        {"source_ip_prefix": "10.2.0.7", "destination_ip_prefix": "0.0.0.0/0"},
        {"destination_ip_prefix": "2001:db8::/32", "direction": "ingress"},
        {"source_ip_prefix": "10.0.0.0/8", "metering_label_id": MISSING},
    ):
        t.create(_RULES, {**egress, **values})
    t.request("GET", f"{_RULES}?direction=ingress")
    t.delete(_RULES, rule)
    t.show(_RULES, rule)
    t.delete(_LABELS, label)
    t.request("GET", _RULES)
