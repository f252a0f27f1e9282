"""The plug-in, and the rules with which each project's default group starts."""

from collections.abc import Callable
from dataclasses import dataclass

from deuteron.core.config import parsers as p
from deuteron.core.config.feature_options import Options
from deuteron.core.config.files import ConfigFiles
from deuteron.core.config.options import option
from deuteron.core.config.plugins import Plugin
from deuteron.core.errors import ApiError, BadRequest
from deuteron.core.resources import values as v
from deuteron.features.firewalls import matching
from deuteron.features.firewalls.tables import FirewallRule

FIREWALL_PLUGIN = Plugin(["firewall_v2", "FirewallPluginV2"])

_SECTION = "default_fwg_rules"


def _as_in_requests(type_: v.Type) -> Callable[[str], str | None]:
    def parse(text: str) -> str | None:
        try:
            parsed: str | None = type_.parse(text or None)
        except (v.Invalid, ApiError) as error:
            raise ValueError(str(error)) from None
        return parsed

    return parse


_ACTION = p.one_of(*matching.ACTIONS)
_ADDRESSES, _PORTS = _as_in_requests(matching.ADDRESSES), _as_in_requests(matching.PORTS)


@dataclass(frozen=True)
class DefaultRules:
    shared: bool = option(_SECTION, p.boolean, False)
    """Whether the rules of a project's default firewall group are shared with other projects."""
    enabled: bool = option(_SECTION, p.boolean, True)
    """Whether the rules of a project's default firewall group are enabled."""
    protocol: str | None = option(_SECTION, _as_in_requests(matching.PROTOCOL), None)
    """The protocol that the default rules match. Without it, they match any."""
    ingress_action: str = option(_SECTION, _ACTION, "deny")
    """What the default ingress rules do with a packet that they match."""
    ingress_source_ipv4_address: str | None = option(_SECTION, _ADDRESSES, None)
    """The source prefix of the default IPv4 ingress rule. Without it, any matches."""
    ingress_source_ipv6_address: str | None = option(_SECTION, _ADDRESSES, None)
    """The source prefix of the default IPv6 ingress rule. Without it, any matches."""
    ingress_source_port: str | None = option(_SECTION, _PORTS, None)
    """The source port or range of the default ingress rules. Without it, any matches."""
    ingress_destination_ipv4_address: str | None = option(_SECTION, _ADDRESSES, None)
    """The destination prefix of the default IPv4 ingress rule. Without it, any matches."""
    ingress_destination_ipv6_address: str | None = option(_SECTION, _ADDRESSES, None)
    """The destination prefix of the default IPv6 ingress rule. Without it, any matches."""
    ingress_destination_port: str | None = option(_SECTION, _PORTS, None)
    """The destination port or range of the default ingress rules. Without it, any matches."""
    egress_action: str = option(_SECTION, _ACTION, "allow")
    """What the default egress rules do with a packet that they match."""
    egress_source_ipv4_address: str | None = option(_SECTION, _ADDRESSES, None)
    """The source prefix of the default IPv4 egress rule. Without it, any matches."""
    egress_source_ipv6_address: str | None = option(_SECTION, _ADDRESSES, None)
    """The source prefix of the default IPv6 egress rule. Without it, any matches."""
    egress_source_port: str | None = option(_SECTION, _PORTS, None)
    """The source port or range of the default egress rules. Without it, any matches."""
    egress_destination_ipv4_address: str | None = option(_SECTION, _ADDRESSES, None)
    """The destination prefix of the default IPv4 egress rule. Without it, any matches."""
    egress_destination_ipv6_address: str | None = option(_SECTION, _ADDRESSES, None)
    """The destination prefix of the default IPv6 egress rule. Without it, any matches."""
    egress_destination_port: str | None = option(_SECTION, _PORTS, None)
    """The destination port or range of the default egress rules. Without it, any matches."""

    def rules(self, direction: str, project_id: str) -> list[FirewallRule]:
        own = {name.removeprefix(f"{direction}_"): value for name, value in vars(self).items()}
        return [
            FirewallRule(
                project_id=project_id,
                name=f"default {direction} ipv{version}",
                description=f"default {direction} rule for IPv{version}",
                ip_version=version,
                source_ip_address=own[f"source_ipv{version}_address"],
                destination_ip_address=own[f"destination_ipv{version}_address"],
            ).updated_from(own)
            for version in (4, 6)
        ]


def _check(files: ConfigFiles, values: DefaultRules) -> DefaultRules:
    for direction in ("ingress", "egress"):
        with files.blaming(_SECTION, f"{direction}_*"):
            try:
                for rule in values.rules(direction, ""):
                    matching.check(rule)
            except BadRequest as error:
                raise ValueError(error.message) from None
    return values


OPTIONS = Options(DefaultRules, _check)
