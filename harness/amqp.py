"""A broker that refuses every login, as RabbitMQ does a wrong password."""

import contextlib
import socketserver
import struct
import threading


def _frame(method, arguments):
    payload = struct.pack("!HH", 10, method) + arguments
    return struct.pack("!BHI", 1, 0, len(payload)) + payload + b"\xce"


_START = _frame(10, struct.pack("!BBII8sI5s", 0, 9, 0, 8, b"AMQPLAIN", 5, b"en_US"))
_CLOSE = _frame(50, struct.pack("!HB14sHH", 403, 14, b"ACCESS_REFUSED", 0, 0))


class _Refusal(socketserver.BaseRequestHandler):
    def handle(self):
        with contextlib.suppress(OSError):
            for answer in (_START, _CLOSE):
                self.request.recv(4096)
                self.request.sendall(answer)
            self.server.refusals += 1
            self.request.recv(4096)


@contextlib.contextmanager
def refusing_broker():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Refusal) as broker:
        broker.daemon_threads, broker.refusals = True, 0
        broker.url = f"rabbit://neutron:secret@127.0.0.1:{broker.server_address[1]}/"
        threading.Thread(target=broker.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield broker
        finally:
            broker.shutdown()
