"""DHCP and metadata for ports outside of OVN, such as those of SR-IOV and of bare metal."""

from deuteron.core.adoption.importer import Adopter
from deuteron.core.feature import Feature
from deuteron.features.external_ports import adopt, hooks, load, ovn

FEATURE = Feature(
    hooks=hooks.HOOKS,
    contributions=load.CONTRIBUTIONS,
    triggers=load.TRIGGERS,
    ownership=ovn.OWNERSHIP,
    adoption=[Adopter(adopt.translate)],
)
