from deuteron.agent_protocol import sealing
from deuteron.core.adoption.importer import Importer
from deuteron.features.ids import SubnetId
from deuteron.features.ports.tables import Port
from deuteron.features.vpn import agent_api, api
from deuteron.features.vpn.tables import GroupEndpoint, VpnAgent, VpnGateway, VpnService


def translate(importer: Importer) -> None:
    for resource in api.RESOURCES:
        importer.carry(resource)
    for item in importer.items(api.ENDPOINT_GROUPS):
        for endpoint in item["endpoints"]:
            importer.add(GroupEndpoint(group_id=item["id"], endpoint=endpoint))
    agents = {}
    for item in (each for each in importer.agents if each["agent_type"] == agent_api.AGENT_TYPE):
        # The first server adds the rest from SB.
        agent = VpnAgent(chassis=item["configurations"]["chassis_name"], is_alive=item["alive"])
        agents[item["host"]] = importer.add(agent.updated_from(item)).id
    ports = {port.name: port for port in importer.rows(Port) if not port.project_id}
    for router_id in sorted({service.router_id for service in importer.rows(VpnService)}):
        outer, transit = (ports.get(f"{prefix}-{router_id}") for prefix in ("vpn-gw", "vpn-ns"))
        if outer and transit:
            gateway = VpnGateway(
                router_id=router_id,
                gateway_port_id=outer.id,
                transit_port_id=transit.id,
                transit_subnet_id=SubnetId(transit.device_id),
                agent_id=agents.get(outer.host),
                private_key=sealing.new_private_key(),
            )
            importer.add(gateway)
        else:
            reason = "Neutron has failed to make this router's VPN ports; delete its VPN services"
            importer.report.refuse("vpnservices", reason, router_id)
