"""`deuteron`, with a door to oslo.messaging's in-memory bus in its worker: PORT ARGUMENTS...

POST /TOPIC/METHOD makes a call. GET lists the notifications and the casts to agents so far.
"""

import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import oslo_messaging
from oslo_config import cfg

from deuteron.cli.main import main

_heard = []


class Listener:
    def info(self, context, publisher, event_type, payload, metadata):
        about = {"type": event_type, "by": publisher, "for": context, **metadata}
        _heard.append({**about, "payload": payload})

    def port_update(self, _context, port):
        _heard.append({"type": "port_update", "payload": port})


class Dragent:
    def __getattr__(self, method):
        if not method.startswith("bgp_"):
            raise AttributeError(method)
        return lambda _context, payload: _heard.append({"type": method, "payload": payload})


class Door(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(200, {"heard": _heard})

    def do_POST(self):
        _, topic, method = self.path.split("/")
        arguments = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        target = oslo_messaging.Target(topic=topic, version=arguments.pop("version"))
        client = oslo_messaging.get_rpc_client(self.server.transport, target)
        try:
            self.reply(200, {"result": client.call({}, method, **arguments)})
        except Exception as error:
            self.reply(400, {"NeutronError": {"type": type(error).__name__, "message": str(error)}})

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


def open_door(door):
    door.transport = oslo_messaging.get_rpc_transport(cfg.CONF, "fake://")
    casts = oslo_messaging.Target(topic="q-agent-notifier-port-update", server="agent")
    oslo_messaging.get_rpc_server(door.transport, casts, [Listener()]).start()
    dragent = oslo_messaging.Target(topic="bgp_dragent", server="agent")
    oslo_messaging.get_rpc_server(door.transport, dragent, [Dragent()]).start()
    oslo_messaging.get_notification_listener(
        oslo_messaging.get_notification_transport(cfg.CONF, "fake://"),
        [oslo_messaging.Target(topic="notifications")],
        [Listener()],
    ).start(override_pool_size=1)
    threading.Thread(target=door.serve_forever, daemon=True).start()


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", int(sys.argv[1])), Door)
    os.register_at_fork(after_in_child=lambda: open_door(server))
    main(sys.argv[2:])
