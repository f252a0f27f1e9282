"""What the console asks Keystone, for the user who signs in. Each call blocks."""

import contextlib
from typing import Any

from keystoneauth1 import exceptions
from keystoneauth1.adapter import Adapter

from deuteron.core.errors import ApiError, Forbidden, Unavailable

_MOST_PROJECTS = 5000


class SignInRefused(ApiError):
    status = 401


def sign_in(api: Adapter, user: str, password: str, domain: str, project: str) -> str:
    """Returns a token. Without a project, it is for the user's default or first one."""
    in_domain = {"domain": {"name": domain}}
    proof = {"user": {"name": user, "password": password, **in_domain}}
    try:
        reply = _issue(api, "password", proof, {"name": project, **in_domain} if project else None)
        token = str(reply.headers["X-Subject-Token"])
        if "project" in reply.json()["token"]:
            return token
        if not (projects := _names(api, "auth/projects", token)):
            raise Forbidden("NoProject", "This user has a role in no project.")
        first = min(projects, key=projects.__getitem__)
        return str(_issue(api, "token", {"id": token}, {"id": first}).headers["X-Subject-Token"])
    except (exceptions.Unauthorized, exceptions.BadRequest, exceptions.Forbidden):
        message = "Keystone does not accept this user, password, domain and project."
        raise SignInRefused("SignInRefused", message) from None
    except exceptions.ClientException:
        raise _away() from None


def sign_out(api: Adapter, token: str) -> None:
    """The browser forgets the token, even if it cannot be revoked."""
    with contextlib.suppress(exceptions.ClientException):
        api.delete("auth/tokens", headers={"X-Auth-Token": token, "X-Subject-Token": token})


def project_names(api: Adapter, token: str) -> dict[str, str]:
    """By id: all of them, if Keystone lists them for this user, and otherwise the user's own."""
    try:
        with contextlib.suppress(exceptions.Forbidden):
            return _names(api, "projects", token)
        return _names(api, "auth/projects", token)
    except exceptions.ClientException:
        raise _away() from None


def _issue(api: Adapter, method: str, proof: object, project: object) -> Any:
    scope = {"scope": {"project": project}} if project else {}
    body = {"auth": {"identity": {"methods": [method], method: proof}, **scope}}
    # The library's debug log would hold the password.
    return api.post("auth/tokens?nocatalog", json=body, log=False)


def _names(api: Adapter, path: str, token: str) -> dict[str, str]:
    projects = api.get(path, headers={"X-Auth-Token": token}).json()["projects"]
    return {each["id"]: each["name"] for each in projects[:_MOST_PROJECTS]}


def _away() -> Unavailable:
    return Unavailable("ServiceUnavailable", "Keystone is temporarily unavailable.")
