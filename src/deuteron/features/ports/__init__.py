"""Ports: their addresses, security, bindings and status, and what Nova and Ironic hear of them."""

from deuteron.core.config.feature_options import Options, Quota
from deuteron.core.diagnostics.extension_points import Check, Explainer
from deuteron.core.feature import Feature
from deuteron.core.worker_loops import Observer
from deuteron.features.ports import (
    adopt,
    api,
    bindings_api,
    doctor,
    explain_services,
    hooks,
    load,
    options,
    ovn,
    policy,
)
from deuteron.features.ports.migration_observer import MigrationObserver
from deuteron.features.ports.status_observer import PortStatusObserver
from deuteron.features.ports.tables import PORT
from deuteron.features.ports.virtual_observer import VirtualPortObserver

FEATURE = Feature(
    plugins=options.PLUGINS,
    options=[Options(options.PortOptions), Options(options.SwitchPortOptions)],
    quotas=[Quota("port", 500)],
    extensions=api.EXTENSIONS,
    resources=[api.PORTS],
    endpoints=bindings_api.ENDPOINTS,
    policy=[policy.RULES],
    hooks=hooks.HOOKS,
    projections=[load.PORT_ROWS],
    triggers=load.TRIGGERS,
    ownership=ovn.OWNERSHIP,
    loops=[
        Observer("port status", lambda w: PortStatusObserver(w).run, runs_on_every_worker=True),
        Observer("migrations", lambda w: MigrationObserver(w.runner, w.north, w.south, w.sb).run),
        Observer("virtual ports", lambda w: VirtualPortObserver(w).run),
    ],
    adoption=[adopt.ADOPTER],
    diagnostics=[Explainer(PORT, explain_services.links), Check("bindings", doctor.bindings)],
)
