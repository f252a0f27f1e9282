"""Vouches for a guest, and passes its request on to Nova."""

import hmac
import logging
import ssl
from collections.abc import Callable, Sequence

import aiohttp
from aiohttp import web
from yarl import URL

from deuteron.agent.bindings import Instance
from deuteron.config.agent import AgentSettings, NovaMetadata
from deuteron.model.errors import CannotStart

log = logging.getLogger(__name__)

_NOVA_TIMEOUT = 60
_PASSED_ON_WITHOUT_BODY = {400, 403, 404, 409, 500, 502, 503, 504}


class Proxy:
    def __init__(self, settings: AgentSettings, callers: Callable[[str, str], Sequence[Instance]]):
        self._callers = callers
        self._secret = settings.serving.metadata_proxy_shared_secret.encode()
        self._nova = URL.build(
            scheme=settings.nova.protocol,
            host=settings.nova.host,
            port=settings.nova.port,
        )
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=_tls(settings.nova)),
            timeout=aiohttp.ClientTimeout(total=_NOVA_TIMEOUT),
            # One session serves all guests, so it must remember nothing.
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def close(self) -> None:
        await self._session.close()

    async def handle(self, network_id: str, request: web.BaseRequest) -> web.StreamResponse:
        address = request.remote or ""
        found = self._callers(network_id, address)
        if len(found) != 1 or not found[0].id:
            log.warning("%d ports here have %s on network %s", len(found), address, network_id)
            return web.Response(status=404)
        instance = found[0]
        # Built afresh: a header from the guest could make Nova take it for another.
        headers = {
            "X-Forwarded-For": address,
            "X-Instance-ID": instance.id,
            "X-Tenant-ID": instance.project_id,
            "X-Instance-ID-Signature": hmac.digest(
                self._secret, instance.id.encode(), "sha256"
            ).hex(),
        }
        if not all(value.isprintable() for value in headers.values()):
            return web.Response(status=404)
        url = self._nova.with_path(request.rel_url.raw_path_qs, encoded=True)
        body = await request.read() or None
        try:
            async with self._session.request(
                request.method, url, headers=headers, data=body, allow_redirects=False
            ) as reply:
                return await _answer(reply)
        except (aiohttp.ClientError, TimeoutError) as error:
            log.warning("Cannot reach Nova's metadata API at %s: %r", self._nova, error)
            return web.Response(
                status=503,
                text="The remote metadata server is temporarily unavailable. "
                "Please try again later.",
            )


async def _answer(reply: aiohttp.ClientResponse) -> web.Response:
    if reply.status == 200:
        content_type = reply.headers.get("Content-Type", "text/plain")
        return web.Response(body=await reply.read(), headers={"Content-Type": content_type})
    if reply.status == 403:
        log.warning("Nova refuses our signature: metadata_proxy_shared_secret does not match")
    if reply.status in _PASSED_ON_WITHOUT_BODY:
        return web.Response(status=reply.status)
    log.warning("Nova's metadata API answers %d", reply.status)
    return web.Response(
        status=500, text="An unknown error has occurred. Please try your request again."
    )


def _tls(settings: NovaMetadata) -> ssl.SSLContext | bool:
    if settings.protocol == "http":
        return False
    try:
        context = ssl.create_default_context(cafile=settings.ca_cert or None)
        if settings.client_cert:
            context.load_cert_chain(settings.client_cert, settings.client_key or None)
    except OSError as error:
        raise CannotStart(f"[DEFAULT] auth_ca_cert or nova_client_cert: {error}") from None
    if settings.insecure:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    return context
