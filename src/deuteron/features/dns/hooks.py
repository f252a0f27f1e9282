"""What DNS does when a port or a floating IP gets a name or an address."""

from dataclasses import replace

from deuteron.core.errors import bad_request, malformed
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.lifecycle import Lifecycle, RowChange
from deuteron.features.dhcp.options import DhcpOptions
from deuteron.features.dns import hostnames, publishing
from deuteron.features.floating_ips.tables import FLOATING_IP, FloatingIp
from deuteron.features.ports.tables import PORT, Port


def _prepare_port(ctx: Context, change: RowChange[Port]) -> Port:
    port = change.after
    if port.dns_name and change.asks_for(Port.dns_name):
        return replace(port, dns_name=_fitting_name(ctx, port.dns_name))
    return port


def _fitting_name(ctx: Context, name: str) -> str:
    """The name to store, which must fit into the cloud's domain."""
    domain = hostnames.absolute(ctx.options(DhcpOptions).dns_domain)
    if not hostnames.allows_names(domain):
        return ""
    if len(hostnames.full_name(name, domain)) > v.MAX_TEXT_LENGTH:
        reason = f"With the domain {domain} it is longer than {v.MAX_TEXT_LENGTH} characters"
    elif name.endswith(".") and not name.endswith(f".{domain}"):
        reason = (
            "The dns_name passed is a FQDN. Its higher level labels must be equal to the "
            f"dns_domain option in neutron.conf, that has been set to '{domain}'. It must also "
            f"include one or more valid DNS labels to the left of '{domain}'"
        )
    else:
        return name
    raise malformed(f"Invalid input for dns_name. Reason: {reason}.")


def _follow_port(ctx: Context, change: RowChange[Port]) -> None:
    before, port = change.before, change.after
    # A change of its status has neither.
    is_edited = port is not before and (change.requested or change.also)
    if is_edited and (port.dns_name or (before and before.dns_name)):
        publishing.follow_port(ctx, port, is_renamed=change.alters(Port.dns_name, Port.dns_domain))


def _withdraw_port(ctx: Context, port: Port) -> None:
    if port.dns_name:
        publishing.withdraw(ctx, port)


def _check_floating_ip(_ctx: Context, change: RowChange[FloatingIp]) -> FloatingIp:
    name, domain = change.after.dns_name, change.after.dns_domain
    if change.before is None and bool(name) != bool(domain):
        given, lacking = ("dns_name", "dns_domain") if name else ("dns_domain", "dns_name")
        raise bad_request("floatingip", f"{given} cannot be specified without a {lacking}")
    return change.after


def _follow_floating_ip(ctx: Context, change: RowChange[FloatingIp]) -> None:
    if change.alters(FloatingIp.port_id, FloatingIp.router_id):
        publishing.follow_floating_ip(ctx, change.after)


HOOKS = (
    Lifecycle(PORT, prepare=_prepare_port, after_write=_follow_port, before_delete=_withdraw_port),
    Lifecycle(
        FLOATING_IP,
        prepare=_check_floating_ip,
        after_write=_follow_floating_ip,
        before_delete=publishing.withdraw,
    ),
)
