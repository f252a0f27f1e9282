"""Serves an OpenStack service's WSGI module on loopback: MODULE PORT."""

import importlib
import socketserver
import sys
from wsgiref import simple_server


class Server(socketserver.ThreadingMixIn, simple_server.WSGIServer):
    daemon_threads = True
    request_queue_size = 256


if __name__ == "__main__":
    module, port = sys.argv[1:]
    del sys.argv[1:]
    application = importlib.import_module(module).application
    simple_server.make_server("127.0.0.1", int(port), application, Server).serve_forever()
