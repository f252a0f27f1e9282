"""Routers, their interfaces and gateways, and the hosts that carry the gateways."""

from deuteron.core.adoption.importer import Adopter
from deuteron.core.config.feature_options import Quota
from deuteron.core.config.plugins import Plugin
from deuteron.core.diagnostics.extension_points import Check
from deuteron.core.feature import Feature
from deuteron.core.worker_loops import Observer, Sender
from deuteron.features.routers import (
    adopt,
    api,
    doctor,
    drain_log,
    explain,
    flavors,
    hooks,
    l3_agent_api,
    load,
    mac_sender,
    options,
    ownership,
    policy,
)
from deuteron.features.routers.observer import GatewayObserver

FEATURE = Feature(
    plugins=[Plugin(["ovn-router", "OVNL3RouterPlugin", "flavors"])],
    options=options.OPTIONS,
    # The second holds for each router, so no usage is counted.
    quotas=[Quota("router", 10), Quota("router_route", 30)],
    extensions=api.EXTENSIONS,
    resources=[api.ROUTERS, flavors.FLAVORS, flavors.SERVICE_PROFILES],
    endpoints=[*l3_agent_api.ENDPOINTS, *flavors.ENDPOINTS],
    policy=[policy.RULES],
    hooks=hooks.HOOKS,
    projections=[load.ROUTER_ROWS],
    contributions=load.CONTRIBUTIONS,
    triggers=load.TRIGGERS,
    ownership=ownership.OWNERSHIP,
    loops=[
        Observer("gateways", lambda w: GatewayObserver(w.runner, w.south).run),
        Observer("drains", lambda w: lambda: drain_log.run(w.runner.database)),
        Sender(lambda w: mac_sender.sender(w.runner.database, w.south, w.reconciler)),
    ],
    adoption=[Adopter(adopt.translate)],
    diagnostics=[
        *explain.DIAGNOSTICS,
        Check("gateways", doctor.gateways, needs_southbound=True),
        Check("drains", doctor.drains),
    ],
)
