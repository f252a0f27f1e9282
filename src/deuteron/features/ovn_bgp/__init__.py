"""A provider network that is routed to each host, whose addresses OVN hands to the host's FRR."""

from deuteron.core.config.feature_options import Options
from deuteron.core.feature import Feature
from deuteron.core.worker_loops import Observer
from deuteron.features.ovn_bgp import (
    adopt,
    api,
    doctor,
    explain,
    hooks,
    load,
    observer,
    options,
    ownership,
    policy,
)
from deuteron.features.ovn_bgp.options import OVN_BGP_PLUGIN

FEATURE = Feature(
    plugins=[OVN_BGP_PLUGIN],
    options=[Options(options.OvnBgpOptions, options.check)],
    extensions=api.EXTENSIONS,
    extra_fields=api.EXTRA_FIELDS,
    policy=[policy.RULES],
    hooks=hooks.HOOKS,
    projections=load.PROJECTIONS,
    triggers=load.TRIGGERS,
    ownership=ownership.OWNERSHIP,
    loops=[
        Observer(
            "ovn-bgp", lambda worker: observer.TopologyObserver(worker).run, plugin=OVN_BGP_PLUGIN
        )
    ],
    adoption=[adopt.ADOPTER],
    diagnostics=[doctor.CHECK, *explain.DIAGNOSTICS],
)
