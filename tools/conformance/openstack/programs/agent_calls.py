"""Uses the bus with Neutron's own agent code: CONFIG-FILE.

Each line of input is `[method, arguments]` for its `PluginApi`, and is answered by a line. The
method `heard` gives the notifications and the casts to agents that have arrived so far.
"""

import json
import sys

import oslo_messaging
from neutron.agent import rpc
from neutron.common import config
from neutron.conf import service
from neutron_lib import context
from neutron_lib import rpc as bus
from neutron_lib.agent import topics
from oslo_config import cfg


class Listener:
    def __init__(self):
        self.heard = []

    def info(self, _context, _publisher, event_type, payload, _metadata):
        self.heard.append([event_type, payload])

    def port_update(self, _context, **arguments):
        self.heard.append(["port_update", arguments])


if __name__ == "__main__":
    config.register_common_config_options()
    config.init([f"--config-file={sys.argv[1]}"])
    service.register_service_opts(service.RPC_EXTRA_OPTS, cfg.CONF)
    listener, api = Listener(), rpc.PluginApi(topics.PLUGIN)
    rpc.create_consumers([listener], topics.AGENT, [[topics.PORT, topics.UPDATE]])
    targets = [oslo_messaging.Target(topic="notifications")]
    oslo_messaging.get_notification_listener(
        bus.NOTIFICATION_TRANSPORT, targets, [listener]
    ).start()
    for method, arguments in map(json.loads, sys.stdin):
        if method == "heard":
            answer = list(listener.heard)
        else:
            answer = getattr(api, method)(context.get_admin_context_without_session(), **arguments)
        print(json.dumps(answer), flush=True)
