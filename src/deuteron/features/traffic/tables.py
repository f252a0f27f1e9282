import sqlalchemy as sa

from deuteron.core.db.rows import ID, NAME, Column, IdentifiedRow, column, json_list, reference


class Totals(IdentifiedRow):
    """All that has been counted for a resource. Ingress is towards the guests."""

    ingress_bytes: Column[int] = column(sa.BigInteger)
    ingress_packets: Column[int] = column(sa.BigInteger)
    egress_bytes: Column[int] = column(sa.BigInteger)
    egress_packets: Column[int] = column(sa.BigInteger)
    # The latest intervals with traffic: each one's end, and its bytes in and out.
    recent: Column[list[list[int]]] = json_list()


class PortTotals(Totals, table="port_traffic"):
    id: Column[str] = reference("ports", cascade=True, primary_key=True)


class FloatingIpTotals(Totals, table="floatingip_traffic"):
    id: Column[str] = reference("floatingips", cascade=True, primary_key=True)


class RouterTotals(Totals, table="router_traffic"):
    id: Column[str] = reference("routers", cascade=True, primary_key=True)


class CollectedHost(IdentifiedRow, table="traffic_hosts"):
    # Its chassis.
    id: Column[str] = column(NAME, primary_key=True)
    # The last one that was added to the totals.
    batch_id: Column[str] = column(ID)
    collected_at: Column[float] = column(sa.Double)
