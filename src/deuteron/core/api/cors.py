"""Lets pages from the origins in `[cors]` call the API."""

from falcon.asgi import Request, Response

from deuteron.core.config.api import Cors

_SIMPLE_HEADERS = ("Accept", "Accept-Language", "Content-Language", "Content-Type")


def add_headers(cors: Cors, req: Request, resp: Response) -> None:
    if not cors.allowed_origin:
        return
    resp.append_header("Vary", "Origin")
    origin = req.get_header("Origin")
    allowed = origin if origin in cors.allowed_origin else "*"
    if origin is None or allowed not in cors.allowed_origin:
        return
    if req.method == "OPTIONS":
        method = req.get_header("Access-Control-Request-Method")
        asked = req.get_header("Access-Control-Request-Headers", default="")
        known = {name.lower() for name in (*cors.allow_headers, *_SIMPLE_HEADERS)}
        names = {name.strip().lower() for name in asked.split(",") if name.strip()}
        if method not in cors.allow_methods or not names <= known:
            return
        resp.set_header("Access-Control-Allow-Methods", str(method))
        resp.set_header("Access-Control-Allow-Headers", ",".join(sorted(names)))
        resp.set_header("Access-Control-Max-Age", str(cors.max_age))
    else:
        resp.set_header("Access-Control-Expose-Headers", ",".join(cors.expose_headers))
    resp.set_header("Access-Control-Allow-Origin", str(allowed))
    if cors.allow_credentials:
        resp.set_header("Access-Control-Allow-Credentials", "true")
