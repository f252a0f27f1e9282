"""Bytes and packets of ports, floating IPs and gateways, and the flows that ACLs have logged."""

from deuteron.core.config.feature_options import Options
from deuteron.core.feature import Feature
from deuteron.core.worker_loops import Observer
from deuteron.features.traffic import api, doctor, load, options, ovn, policy
from deuteron.features.traffic.collector import Collector

FEATURE = Feature(
    options=[Options(options.CountingOptions, options.implied), Options(options.CollectorOptions)],
    endpoints=api.ENDPOINTS,
    policy=[policy.RULES],
    contributions=load.CONTRIBUTIONS,
    ownership=ovn.OWNERSHIP,
    loops=[Observer("traffic", lambda w: Collector(w).run, runs_on_every_worker=True)],
    diagnostics=doctor.CHECKS,
)
