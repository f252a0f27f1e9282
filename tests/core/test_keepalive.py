import socket
from types import SimpleNamespace

import pytest

from deuteron.core.db import keepalive


@pytest.mark.parametrize("as_driver", [lambda wire: wire, lambda wire: SimpleNamespace(_sock=wire)])
def test_the_kernel_gives_up_a_silent_sql_host(as_driver):
    with socket.socket() as wire:
        keepalive.watch(as_driver(wire), None)
        assert wire.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        options = socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL, socket.TCP_USER_TIMEOUT
        assert [wire.getsockopt(socket.IPPROTO_TCP, each) for each in options] == [5, 5, 15000]
