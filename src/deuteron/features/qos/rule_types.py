"""The types of rule, and which ports can have them."""

from deuteron.core.errors import Forbidden, NotFound
from deuteron.core.json import Json
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import ALWAYS, REQUIRED, Field
from deuteron.core.resources.endpoint import Call, Endpoint
from deuteron.features.ports.tables import Port
from deuteron.features.qos.options import QOS_PLUGIN
from deuteron.features.qos.tables import QosRule
from deuteron.features.sriov import sriov_binding

LIMIT, MINIMUM, MINIMUM_PACKETS = "bandwidth_limit", "minimum_bandwidth", "minimum_packet_rate"
# Placement counts these.
GUARANTEES = (MINIMUM, MINIMUM_PACKETS)

_RATE = v.between(0, v.MAX_INTEGER)
_DSCP_MARKS = (0, *range(8, 41, 2), 44, 46, 48, 56)


def _rate(name: str) -> Field:
    return Field(name, _RATE, ALWAYS, REQUIRED, source=QosRule.rate)


def _burst(name: str) -> Field:
    return Field(name, _RATE, ALWAYS, 0, source=QosRule.burst)


def _direction(*more: str) -> Field:
    return Field("direction", v.one_of("ingress", "egress", *more), ALWAYS, "egress")


FIELDS = {
    LIMIT: (_rate("max_kbps"), _burst("max_burst_kbps"), _direction()),
    "dscp_marking": (Field("dscp_mark", v.one_of(*_DSCP_MARKS, of=v.INTEGER), ALWAYS, REQUIRED),),
    MINIMUM: (_rate("min_kbps"), _direction()),
    MINIMUM_PACKETS: (_rate("min_kpps"), _direction("any")),
    "packet_rate_limit": (_rate("max_kpps"), _burst("max_burst_kpps"), _direction()),
}
ENFORCED = (LIMIT, "dscp_marking", MINIMUM)


def suits(ctx: Context, rule: QosRule, port: Port) -> bool:
    if sriov_binding.is_for_a_card(ctx, port):
        # Placement keeps room for it on the card. Nothing shapes the traffic there.
        return bool(rule.type == MINIMUM)
    is_ovns = port.vif_type in ("ovs", "vhostuser") if port.is_bound else port.vnic_type == "normal"
    return bool(is_ovns and rule.type in ENFORCED)


def _list(_ctx: Context, call: Call) -> list[Json]:
    everything = v.BOOLEAN.parse(call.query.get("all_rules", ["false"])[-1] or "false")
    return [{"type": type_} for type_ in (FIELDS if everything else ENFORCED)]


def _show(ctx: Context, call: Call) -> Json:
    if not ctx.caller.is_admin:
        raise Forbidden("NotAuthorized", "Not authorized.")
    if (type_ := call.args["rule_type"]) not in FIELDS:
        raise NotFound("HTTPNotFound", f"There is no QoS rule type {type_}.")
    driver = {"name": "OVNQosDriver", "supported_parameters": list(map(_parameter, FIELDS[type_]))}
    return {"rule_type": {"type": type_, "drivers": [driver] if type_ in ENFORCED else []}}


def _parameter(field: Field) -> Json:
    choices = field.type.schema.get("enum")
    return {
        "parameter_name": field.name,
        "parameter_type": "choices" if choices else "range",
        "parameter_values": choices or {"start": 0, "end": v.MAX_INTEGER},
    }


ENDPOINTS = (
    Endpoint(
        "GET", "qos/rule-types", "get_rule_type", _list, lists="rule_types", plugin=QOS_PLUGIN
    ),
    Endpoint("GET", "qos/rule-types/{rule_type}", "get_rule_type", _show, plugin=QOS_PLUGIN),
)
