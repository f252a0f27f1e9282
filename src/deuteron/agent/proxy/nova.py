"""Asks Nova's metadata API on behalf of a known guest, over pooled connections."""

import asyncio
import ssl
from collections.abc import Callable

import aiohttp
from aiohttp import web
from yarl import URL

from deuteron.agent.proxy.messages import Identity
from deuteron.core.config.agent import NovaMetadata
from deuteron.core.errors import CannotStart

_PASSED_ON_WITHOUT_BODY = {400, 403, 404, 409, 500, 502, 503, 504}
_LARGEST_REPLY = 4 * 1024 * 1024
# Apache closes an idle connection after 5 s, and a POST must not race with that.
_IDLE_TIME = 4.0
_UNAVAILABLE = "The remote metadata server is temporarily unavailable. Please try again later."
_UNKNOWN = "An unknown error has occurred. Please try your request again."


class Nova:
    def __init__(
        self, settings: NovaMetadata, timeout: float, complain: Callable[[str, str], None]
    ) -> None:
        self._timeout = timeout
        self._complain = complain
        self._url = URL.build(scheme=settings.protocol, host=settings.host, port=settings.port)
        self._session = aiohttp.ClientSession(
            # Each guest is limited. A common limit would let slow requests hold up the others.
            connector=aiohttp.TCPConnector(
                ssl=_tls(settings), limit=0, keepalive_timeout=_IDLE_TIME
            ),
            timeout=aiohttp.ClientTimeout(),
            # One session serves all guests, so it must remember nothing.
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept-Encoding", "Content-Type"),
        )

    async def close(self) -> None:
        await self._session.close()

    async def ask(
        self, caller: Identity, address: str, method: str, target: URL, body: bytes
    ) -> web.Response:
        # Built afresh: a header from the guest could make Nova take it for another.
        headers = {
            "X-Forwarded-For": address,
            "X-Instance-ID": caller.instance_id,
            "X-Tenant-ID": caller.project_id,
            "X-Instance-ID-Signature": caller.signature,
        }
        url = URL.build(
            scheme=self._url.scheme,
            authority=self._url.raw_authority,
            path=target.raw_path,
            query_string=target.raw_query_string,
            encoded=True,
        )
        try:
            async with (
                asyncio.timeout(self._timeout),
                self._session.request(
                    method, url, headers=headers, data=body or None, allow_redirects=False
                ) as reply,
            ):
                return await self._answer(reply)
        except TimeoutError:
            return self._failure(504, f"has not answered in {self._timeout:g} s")
        except aiohttp.ClientError as error:
            return self._failure(503, f"cannot be reached: {error}", _UNAVAILABLE)

    async def _answer(self, reply: aiohttp.ClientResponse) -> web.Response:
        # Read to the end whatever the status, or the connection cannot be used again.
        body = bytearray()
        async for chunk in reply.content.iter_any():
            body += chunk
            if len(body) > _LARGEST_REPLY:
                return self._failure(502, f"sends more than {_LARGEST_REPLY} bytes")
        if reply.status == 200:
            content_type = reply.headers.get("Content-Type", "text/plain")
            return web.Response(body=body, headers={"Content-Type": content_type})
        if reply.status == 403:
            cause = "usually the shared secrets do not match: see metadata_proxy_shared_secret"
            return self._failure(403, f"responded with Forbidden; {cause}")
        if reply.status not in _PASSED_ON_WITHOUT_BODY:
            return self._failure(500, f"answers {reply.status}", _UNKNOWN)
        if reply.status >= 500:
            return self._failure(reply.status, f"answers {reply.status}")
        return web.Response(status=reply.status)

    def _failure(self, status: int, reason: str, text: str | None = None) -> web.Response:
        self._complain(f"nova {status}", f"Nova's metadata API at {self._url} {reason}")
        return web.Response(status=status, text=text)


def _tls(settings: NovaMetadata) -> ssl.SSLContext | bool:
    if settings.protocol == "http":
        return False
    try:
        context = ssl.create_default_context(cafile=settings.ca_cert or None)
        if settings.client_cert:
            # Without a password, OpenSSL would ask the terminal for that of an encrypted key.
            context.load_cert_chain(settings.client_cert, settings.client_key or None, "")
    except OSError as error:
        options = "auth_ca_cert, nova_client_cert or nova_client_priv_key"
        raise CannotStart(f"[DEFAULT] {options}: {error}") from None
    if settings.insecure:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    return context
