"""Serves the console's files from memory. Only names that were found at the start exist."""

import hashlib
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import falcon
from falcon.asgi import Request, Response

_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}


class _File(NamedTuple):
    content: bytes
    type: str
    etag: str


class Files:
    def __init__(self) -> None:
        root = Path(__file__).with_name("static")
        found = {
            path.relative_to(root).as_posix(): path.read_bytes()
            for path in root.rglob("*")
            if path.suffix in _TYPES
        }
        dagre = resources.files("xstatic.pkg.dagre") / "data" / "dagre.min.js"
        found["vendor/dagre.js"] = dagre.read_bytes()
        self._files = {
            name: _File(content, _TYPES[Path(name).suffix], hashlib.sha256(content).hexdigest())
            for name, content in found.items()
        }

    async def on_get_index(self, req: Request, resp: Response) -> None:
        if req.context.location.path.endswith("/"):
            await self.on_get(req, resp, "index.html")
        else:
            # Relative, like every link of the console, so that it holds under any prefix.
            resp.status, resp.location = 308, "console/"

    async def on_get(self, req: Request, resp: Response, name: str) -> None:
        if (file := self._files.get(name)) is None:
            raise falcon.HTTPNotFound
        resp.content_type, resp.etag = file.type, file.etag
        resp.set_header("Cache-Control", "no-cache")
        if file.etag in (req.if_none_match or ()):
            resp.status = 304
        else:
            resp.data = file.content
