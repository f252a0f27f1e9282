from dataclasses import replace

from deuteron.core.adoption.importer import Adopter, Importer
from deuteron.core.net.macs import random_mac
from deuteron.core.resources.context import Context
from deuteron.features.subnets import ipam
from deuteron.features.subnets.api import SUBNETS
from deuteron.features.subnets.options import SubnetOptions
from deuteron.features.subnets.pool_api import ADDRESS_SCOPES, SUBNETPOOLS
from deuteron.features.subnets.tables import SUBNET_KEY, Subnet


def translate(importer: Importer) -> None:
    importer.carry(ADDRESS_SCOPES)
    for item in importer.items(SUBNETPOOLS):
        pool = importer.row_for(SUBNETPOOLS, item)
        importer.add(replace(pool, default_for=pool.ip_version if pool.is_default else None))
    for item in importer.items(SUBNETS):
        subnet = importer.row_for(SUBNETS, item)
        in_nb = importer.ovn.column(SUBNET_KEY, subnet.id, "options")
        mac = in_nb.get("server_mac" if subnet.ip_version == 4 else "server_id")
        mac = mac or random_mac(importer.settings.options(SubnetOptions).base_mac)
        importer.add(replace(subnet, dhcp_mac=mac, next_address=ipam.START))
        if subnet.cidr == "::/64":
            importer.report.refuse("subnets", "Deuteron has no IPv6 prefix delegation", subnet.id)


def _note_free_addresses(ctx: Context, importer: Importer) -> None:
    for subnet in importer.rows(Subnet):
        ipam.set_pools(ctx.tx, subnet.id, subnet.allocation_pools)


ADOPTER = Adopter(translate, after_insert=_note_free_addresses)
