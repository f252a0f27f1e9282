from deuteron.core.config.plugins import Plugin

# A port's `resource_request` has groups, as Nova has understood since Xena.
REQUEST_GROUPS_PLUGIN = Plugin(switch="resource_request_groups")
QOS_PLUGIN = Plugin(["qos", "QoSPlugin"], includes=[REQUEST_GROUPS_PLUGIN])
# Placement hears how much bandwidth each host has.
PLACEMENT_PLUGIN = Plugin(["placement", "PlacementReportPlugin"])

PLUGINS = (QOS_PLUGIN, REQUEST_GROUPS_PLUGIN, PLACEMENT_PLUGIN, Plugin(extension_drivers=["qos"]))
