"""Answers one request, from either front end."""

import asyncio
import time
from ipaddress import ip_address

from aiohttp import HttpVersion11, web
from aiohttp.http import HttpProcessingError

from deuteron.agent.proxy import messages as m
from deuteron.agent.proxy.agent_link import AgentLink
from deuteron.agent.proxy.limits import Rates, Shares
from deuteron.agent.proxy.nova import Nova
from deuteron.core import names
from deuteron.core.config.agent import GuestLimits


class Handler:
    def __init__(self, agent: AgentLink, nova: Nova, limits: GuestLimits) -> None:
        self._agent = agent
        self._nova = nova
        self._limits = limits
        self._rates = Rates(limits)
        self._under_way = Shares(limits.connections)

    async def answer(self, request: web.BaseRequest, origin: m.Who | None) -> web.Response:
        """Only haproxy's requests come without an origin, and only their headers are believed."""
        started = time.monotonic()
        response = await self._answer(request, origin or _named_by_haproxy(request))
        self._agent.count(response.status, time.monotonic() - started)
        return response

    async def _answer(self, request: web.BaseRequest, origin: m.Who | None) -> web.Response:
        target = request.raw_path
        if origin is None:
            return _refusal(400, f"One {m.NETWORK_HEADER} and one {m.ADDRESS_HEADER} are needed.")
        if request.method == "CONNECT" or not request.rel_url.raw_path.startswith("/"):
            return _refusal(400, "The request names no path.")
        if not (target.isascii() and target.isprintable()):
            return _refusal(400, "The path must be percent-encoded.")
        network_id, address = origin.network_id, origin.address
        caller = await self._agent.identify(network_id, address)
        if isinstance(caller, str):
            text = f"Refused {address} on network {network_id}: {caller}"
            self._agent.complain(network_id, text)
            return _refusal(404, f"Instance was not found on network {network_id}.")
        is_in_rate = self._rates.admit(caller.port_id, 6 if ":" in address else 4, time.monotonic())
        if not (is_in_rate and self._under_way.take(caller.port_id)):
            self._agent.complain(caller.port_id, f"Port {caller.port_id} sends too many requests")
            return _refusal(429, "Too many requests.")
        try:
            body = await self._body(request)
            if isinstance(body, web.Response):
                return body
            return await self._nova.ask(caller, address, request.method, request.rel_url, body)
        finally:
            self._under_way.give_back(caller.port_id)

    async def _body(self, request: web.BaseRequest) -> bytes | web.Response:
        if not request.body_exists:
            return b""
        most, body = self._limits.body_size, bytearray()
        too_large = _refusal(413, f"A body may have at most {most} bytes.")
        if (request.content_length or 0) > most:
            return too_large
        expects = request.headers.get("Expect", "").lower() == "100-continue"
        if expects and request.version == HttpVersion11 and request.transport:
            request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        try:
            async with asyncio.timeout(self._limits.timeout_http_request):
                async for chunk in request.content.iter_any():
                    body += chunk
                    if len(body) > most:
                        return too_large
        except TimeoutError:
            return _refusal(408, "The body took too long.")
        except (web.RequestPayloadError, HttpProcessingError, ConnectionError):
            return _refusal(400, "The body is malformed.")
        return bytes(body)


def _named_by_haproxy(request: web.BaseRequest) -> m.Who | None:
    try:
        (network_id,) = request.headers.getall(m.NETWORK_HEADER)
        (address,) = request.headers.getall(m.ADDRESS_HEADER)
        plain = str(ip_address(address.partition("%")[0]))
    except (KeyError, ValueError):
        return None
    return m.Who(network_id, plain) if names.is_uuid(network_id) else None


def _refusal(status: int, text: str) -> web.Response:
    response = web.Response(status=status, text=text)
    response.force_close()
    return response
