from deuteron.core.reconcile.projection import Contribution, for_every_key
from deuteron.features.floating_ips.load import FLOATING_IP_ROWS
from deuteron.features.routers.load import ROUTER_ROWS
from deuteron.features.traffic import ovn
from deuteron.features.traffic.ovn import ANYWHERE

CONTRIBUTIONS = (
    Contribution(
        ROUTER_ROWS,
        for_every_key,
        lambda state, _, settings: ovn.of_router(state, ANYWHERE, ANYWHERE, settings),
    ),
    Contribution(
        FLOATING_IP_ROWS,
        for_every_key,
        lambda state, _, settings: ovn.of_floating_ip(state, ANYWHERE, settings),
    ),
)
