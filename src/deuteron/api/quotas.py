from dataclasses import dataclass

from falcon.asgi import Request, Response

from deuteron.api import wire
from deuteron.resources import quotas
from deuteron.resources.machinery.cloud import Cloud


@dataclass(frozen=True)
class Quotas:
    cloud: Cloud

    async def show(self, req: Request, resp: Response, project_id: str) -> None:
        limits = await self.cloud.read(req.context.caller, lambda c: quotas.limits(c, project_id))
        wire.send(resp, {"quota": limits})
