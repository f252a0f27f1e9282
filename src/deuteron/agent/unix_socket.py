"""`metadata_proxy_socket`: haproxy passes requests to it, and deployers' health probes try it."""

import asyncio
import logging
import os
import socket

from aiohttp import web

from deuteron.core.config.agent import Account, Serving

log = logging.getLogger(__name__)


def listen(settings: Serving, account: Account | None) -> socket.socket:
    """Behind haproxy, whoever can connect can claim to be any guest. So only its user may."""
    path = settings.socket_path.absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(path))
    path.chmod(0o600)
    if account:
        os.chown(path, *account)
    listener.listen(settings.metadata_backlog)
    return listener


async def answer_probes(settings: Serving) -> None:
    """The built-in front end serves no guest here, so every request gets 404, as a probe's does."""

    async def not_found(_request: web.BaseRequest) -> web.Response:
        return web.Response(status=404, text="Guests are not served on this socket.")

    try:
        # This process is root, so it reads from nobody else.
        listener = listen(settings, None)
    except OSError as error:
        log.warning("[DEFAULT] metadata_proxy_socket: probes will fail: %s", error)
        return
    server = await asyncio.get_running_loop().create_unix_server(
        web.Server(not_found, access_log=None), sock=listener
    )
    await server.serve_forever()
