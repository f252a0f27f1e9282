from dataclasses import replace

from deuteron.core.adoption.importer import Importer
from deuteron.core.errors import CannotStart
from deuteron.core.resources.context import Context
from deuteron.features.bare_metal import links, machine_binding
from deuteron.features.bare_metal.tables import SwitchLink
from deuteron.features.bare_metal.wiring import CannotWire
from deuteron.features.ports import status
from deuteron.features.ports.tables import Port


def note_links(ctx: Context, importer: Importer) -> None:
    """The switches have what Neutron's active ports need, and are not touched for those."""
    ports = filter(machine_binding.is_on_switches, importer.rows(Port))
    for port in sorted(ports, key=lambda port: (port.status == status.ACTIVE, port.updated_at)):
        try:
            links.assign(ctx, port, links.wanted_by(ctx, port), is_new_binding=True)
        except CannotWire as error:
            raise CannotStart(f"Port {port.id} is on a switch, but {error}") from None
        for link in ctx.tx.select(
            SwitchLink.port_id, [port.id] if port.status == status.ACTIVE else []
        ):
            ctx.tx.update(link, replace(link, confirmed=link.wanted, attempted=[link.wanted]))
