"""The kinds of caller, and the sets of them that policy's defaults tell apart."""

from typing import NamedTuple

# As Keystone implies them.
ROLES = {
    "admin": "admin,manager,member,reader",
    "service": "service",
    "manager": "manager,member,reader",
    "member": "member,reader",
    "reader": "reader",
    "no role": "",
}


class Persona(NamedTuple):
    role: str
    is_of_the_project: bool

    def headers(self, project_id, other_project_id):
        own = project_id if self.is_of_the_project else other_project_id
        return {"X-Project-Id": own, "X-Roles": ROLES[self.role]}


def _anywhere(*roles):
    return frozenset(Persona(role, is_own) for role in roles for is_own in (True, False))


ANYONE = _anywhere(*ROLES)
ANY_READER = _anywhere("admin", "manager", "member", "reader")
SERVICES = _anywhere("service")
ADMINS = _anywhere("admin")
MANAGERS = ADMINS | {Persona("manager", True)}
MEMBERS = MANAGERS | {Persona("member", True)}
READERS = MEMBERS | {Persona("reader", True)}
THE_PROJECT = ADMINS | {persona for persona in ANYONE if persona.is_of_the_project}
