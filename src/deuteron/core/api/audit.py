"""CADF events for each request, made and sent by keystonemiddleware's audit filter.

The filter is WSGI and may wait for the bus. So each finished request is played through it again
on a thread of its own, and no reply waits for it.
"""

import io
import logging
import queue
import threading
from typing import Any

from falcon.asgi import Request, Response

from deuteron.core.api.locations import Location
from deuteron.core.config.api import WsgiFilter
from deuteron.core.policy.identity import Identity
from deuteron.core.request_id import REQUEST_ID

log = logging.getLogger(__name__)

_MOST_WAITING = 10_000
_STATUS = "deuteron.status"

_Environ = dict[str, Any]


class Auditor:
    def __init__(self, audit_filter: WsgiFilter) -> None:
        self._filter = audit_filter(_reply_again)
        # None ends the thread.
        self._waiting: queue.SimpleQueue[_Environ | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._send_all, name="audit", daemon=True)
        self._thread.start()

    def record(self, req: Request, resp: Response) -> None:
        environ = _environ(req, req.context.location, req.context.identity)
        environ[_STATUS] = resp.status_code
        if self._waiting.qsize() < _MOST_WAITING:
            self._waiting.put(environ)
        else:
            log.error("No audit event for this request: %d are waiting to be sent", _MOST_WAITING)

    def close(self, seconds: float) -> None:
        self._waiting.put(None)
        self._thread.join(seconds)
        if self._thread.is_alive():
            log.error("Stopping with %d requests not audited", self._waiting.qsize())

    def _send_all(self) -> None:
        while environ := self._waiting.get():
            try:
                list(self._filter(environ, lambda *_: None))
            except Exception:
                log.exception("Cannot audit request %s", environ["openstack.request_id"])


def _reply_again(environ: _Environ, start_response: Any) -> list[bytes]:
    start_response(f"{environ[_STATUS]} Replayed", [])
    return []


def _environ(req: Request, location: Location, identity: Identity) -> _Environ:
    scheme, _, host = location.root.removesuffix(location.prefix).partition("://")
    *callers_id, request_id = REQUEST_ID.get().split()
    environ = {
        "REQUEST_METHOD": req.method,
        "SCRIPT_NAME": location.prefix,
        "PATH_INFO": location.path.encode().decode("latin-1"),
        "QUERY_STRING": req.query_string,
        "REMOTE_ADDR": req.remote_addr,
        "HTTP_HOST": host,
        "HTTP_USER_AGENT": req.user_agent,
        "HTTP_X_FORWARDED_FOR": req.get_header("X-Forwarded-For"),
        "HTTP_X_AUTH_TOKEN": req.context.get("token") or req.get_header("X-Auth-Token"),
        "HTTP_X_IDENTITY_STATUS": "Confirmed",
        "HTTP_X_USER_ID": identity.user_id,
        "HTTP_X_USER_NAME": identity.user_name,
        "HTTP_X_PROJECT_ID": identity.project_id,
        "HTTP_X_SERVICE_CATALOG": req.context.get("catalog") or "[]",
        "openstack.request_id": request_id,
        "openstack.global_request_id": callers_id[0] if callers_id else None,
        "wsgi.url_scheme": scheme,
        "wsgi.input": io.BytesIO(),
    }
    return {key: value for key, value in environ.items() if value is not None}
