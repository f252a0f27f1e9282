"""Reads Neutron, with nothing but GET requests that change nothing."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar
from urllib.parse import parse_qs, quote, urlsplit

from keystoneauth1 import adapter, exceptions

from deuteron.adoption.inventory import BINDING_FIELDS, CARRIED, QUOTAS, trimmed
from deuteron.core.adoption.importer import Inventory
from deuteron.core.adoption.report import Progress
from deuteron.core.errors import CannotStart
from deuteron.core.json import Json
from deuteron.core.resources.declaration import AnyResource
from deuteron.core.text import escape_control
from deuteron.features.ports.adopt import BINDINGS
from deuteron.features.ports.bindings_api import MOVABLE_OWNERS

T = TypeVar("T")

PAGE = 500
_REQUESTS_AT_A_TIME = 4
_PAGED = (
    *("networks", "subnets", "ports", "routers", "floatingips", "trunks"),
    *("security-groups", "security-group-rules"),
)


class Neutron:
    def __init__(self, api: adapter.Adapter, progress: Progress) -> None:
        self._api, self._progress = api, progress
        try:
            root = api.get_endpoint()
        except exceptions.ClientException as error:
            raise CannotStart(f"Cannot find Neutron through Keystone: {_line(error)}") from None
        if not root:
            raise CannotStart("The credentials name no address for Neutron; give --endpoint")
        self.url = root.rstrip("/").removesuffix("/v2.0")
        # Only an admin may ask this. Anyone else would be shown a part of the cloud as all of it.
        self._get(QUOTAS)
        if (extensions := self._get("extensions")) is None:
            raise CannotStart(f"There is no Networking API at {self.url}")
        self.extensions = {each["alias"] for each in extensions["extensions"]}
        self._require_a_default_group()

    def read(self, title: str) -> Inventory:
        cloud: Inventory = {}
        for done, (collection, resource) in enumerate(CARRIED.items()):
            self._progress(title, done, len(CARRIED))
            if resource.parent:
                children = self._children(cloud, resource, resource.parent)
                cloud[collection] = {each["id"]: each for each in children}
            elif (items := self.listed(resource.path)) is not None:
                cloud[collection] = {item["id"]: trimmed(item) for item in items}
            elif resource.is_core:
                raise CannotStart(f"The API at {self.url} has no {collection}")
        cloud[BINDINGS] = dict(self._bindings(cloud))
        quotas = map(trimmed, self.listed(QUOTAS) or ())
        cloud[QUOTAS] = {each["project_id"]: each for each in quotas}
        self._progress(title, len(CARRIED), len(CARRIED))
        return cloud

    def default_quotas(self) -> Json:
        """The project in the path makes no difference."""
        return dict((self._get("quotas/any/default") or {}).get("quota", {}))

    def listed(self, path: str) -> list[Json] | None:
        """None if there is no such collection. Not every one can be asked for pages."""
        items: list[Json] = []
        query: Json | None = {"limit": PAGE} if path in _PAGED else {}
        while query is not None:
            if (page := self._get(path, query)) is None:
                if items:
                    raise CannotStart(f"Neutron's {path} changed while they were being read")
                return None
            name = min(page, key=len)
            items += page[name]
            # The link's own host may be one that only a proxy can reach.
            links = (link for link in page.get(f"{name}_links", ()) if link["rel"] == "next")
            query = next((parse_qs(urlsplit(link["href"]).query) for link in links), None)
        return items

    def _require_a_default_group(self) -> None:
        """Listing groups or rules gives the caller's project its default group, if it has none."""
        project_id = (self._get("quotas/tenant") or {}).get("tenant", {}).get("tenant_id")
        details = project_id and self._get(f"quotas/{quote(project_id, safe='')}/details")
        if details and details["quota"].get("security_group", {}).get("used") == 0:
            raise CannotStart(
                f"Reading Neutron would make it create a security group for project {project_id}. "
                "Run `openstack security group list` with these credentials first."
            )

    def _children(
        self, cloud: Inventory, resource: AnyResource, parent: AnyResource
    ) -> Iterator[Json]:
        """A parent shows whether it has any."""
        name, parents = resource.collection, cloud.get(parent.collection, {})
        ids = [id_ for id_, item in parents.items() if item.get(name)]
        for id_, items in self._each(
            name, ids, lambda i: self.listed(f"{parent.path}/{i}/{resource.path}")
        ):
            yield from ({**trimmed(item), f"{parent.kind.name}_id": id_} for item in items or ())

    def _bindings(self, cloud: Inventory) -> Iterator[tuple[str, Json]]:
        """A port shows its active binding itself."""
        ports = cloud["ports"].items()
        ids = [id_ for id_, port in ports if port["device_owner"].startswith(MOVABLE_OWNERS)]
        for id_, items in self._each(BINDINGS, ids, lambda i: self.listed(f"ports/{i}/bindings")):
            if inactive := [item for item in items or () if item["status"] == "INACTIVE"]:
                shown = [{name: item[name] for name in BINDING_FIELDS} for item in inactive]
                yield id_, {"inactive": shown}

    def _each(
        self, what: str, ids: Iterable[str], ask: Callable[[str], T]
    ) -> Iterator[tuple[str, T]]:
        ids, threads = sorted(ids), ThreadPoolExecutor(_REQUESTS_AT_A_TIME)
        try:
            answers = threads.map(ask, (quote(id_, safe="") for id_ in ids))
            for done, pair in enumerate(zip(ids, answers, strict=True), 1):
                self._progress(f"Reading {what.replace('_', ' ')}", done, len(ids))
                yield pair
        finally:
            threads.shutdown(cancel_futures=True)

    def _get(self, path: str, query: Json | None = None) -> Any:
        """None for a 404."""
        url = f"{self.url}/v2.0/{path}"
        try:
            reply = self._api.get(url, params=query, raise_exc=False, connect_retries=2)
            if reply.status_code == 200:
                return dict(reply.json())
        except exceptions.ClientException as error:
            raise CannotStart(f"Cannot read Neutron: {_line(error)}") from None
        except (ValueError, TypeError):
            raise CannotStart(f"The answer of {url} is not Neutron's") from None
        if reply.status_code in (401, 403):
            raise CannotStart(f"Neutron refuses GET {url}: it takes an admin's credentials")
        if reply.status_code != 404:
            raise CannotStart(f"GET {url} failed with {reply.status_code}: {_line(reply.text)}")
        return None


def _line(message: object) -> str:
    return escape_control(" ".join(str(message).split())[:300])
