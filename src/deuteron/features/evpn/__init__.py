"""Routers that belong to a layer 3 VNI of the data centre's EVPN."""

from deuteron.core.feature import Feature
from deuteron.features.evpn import adopt, api, diagnostics, load, ovn, policy, service

FEATURE = Feature(
    plugins=[service.EVPN_PLUGIN],
    extensions=api.EXTENSIONS,
    extra_fields=api.EXTRA_FIELDS,
    policy=[policy.RULES],
    hooks=service.HOOKS,
    projections=load.PROJECTIONS,
    contributions=[load.ROUTER_OPTIONS],
    ownership=ovn.OWNERSHIP,
    loops=[diagnostics.SCHEMA_WARNING],
    adoption=[adopt.ADOPTER],
    diagnostics=diagnostics.DIAGNOSTICS,
)
