"""A lab host has no way out, so the services that it needs come to its loopback."""

import contextlib
import socket
import threading


def bring(stack, host, port):
    """From now on, the host reaches that port of our loopback at the same port of its own."""
    listener = stack.enter_context(host.namespace.socket())
    listener.bind(("127.0.0.1", port))
    listener.listen()
    threading.Thread(target=_relay, args=(listener, port), daemon=True).start()


def _relay(listener, port):
    with contextlib.suppress(OSError):
        while True:
            near, _ = listener.accept()
            threading.Thread(target=_join, args=(near, port), daemon=True).start()


def _join(near, port):
    with near, contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)) as far:
        back = threading.Thread(target=_copy, args=(far, near), daemon=True)
        back.start()
        _copy(near, far)
        back.join()


def _copy(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
