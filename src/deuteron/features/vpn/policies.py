"""IKE and IPsec policies. Neither can change while a connection uses it."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from deuteron.core.db.rows import RowColumn
from deuteron.core.errors import Conflict
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import PlainRequest
from deuteron.core.resources.kind import Kind
from deuteron.features.vpn.tables import IKE_POLICY, IPSEC_POLICY, PolicyRow, SiteConnection

R = TypeVar("R", bound=PolicyRow)

_DEFAULT_LIFETIME = {"units": "seconds", "value": 3600}


@dataclass(frozen=True)
class Policies(Generic[R]):
    kind: Kind[R, Any]
    # As its errors call it.
    title: str
    used_by: RowColumn[SiteConnection, Any]

    def create(self, ctx: Context, request: PlainRequest) -> R:
        return records.add(ctx, self.kind, _with(self.kind.row_type(), request))

    def update(self, ctx: Context, policy: R, request: PlainRequest) -> None:
        self._require_unused(ctx, policy)
        records.change(ctx, self.kind, policy, _with(policy, request))

    def delete(self, ctx: Context, policy: R) -> None:
        self._require_unused(ctx, policy)
        records.remove(ctx, self.kind, policy)

    def _require_unused(self, ctx: Context, policy: R) -> None:
        if ctx.tx.find(self.used_by, policy.id):
            raise Conflict(
                f"{self.title}InUse",
                f"{self.title} {policy.id} is in use by existing IPsecSiteConnection and can't be "
                "updated or deleted",
            )


def _with(policy: R, request: PlainRequest) -> R:
    wanted = policy.updated_from(request)
    return wanted.updated_from({"lifetime": _DEFAULT_LIFETIME | policy.lifetime | wanted.lifetime})


IKE = Policies(IKE_POLICY, "IKEPolicy", SiteConnection.ikepolicy_id)
IPSEC = Policies(IPSEC_POLICY, "IPsecPolicy", SiteConnection.ipsecpolicy_id)
