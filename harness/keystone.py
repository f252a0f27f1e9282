"""The lab's Keystone in a folder of its own, with short ways for tests."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

from deuteron.lab import keystone

TOOLS = Path(__file__).parents[1] / ".tools"
REGION, User = keystone.REGION, keystone.User


class Keystone(keystone.Keystone):
    def __init__(self):
        self._exit = ExitStack()

    def __enter__(self):
        with ExitStack() as stack:
            home = Path(stack.enter_context(tempfile.TemporaryDirectory("", "keystone-")))
            super().__init__(stack, TOOLS / "keystone", home)
            self._exit = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._exit.close()

    def signal(self, number):
        self._daemon.signal(number)

    def token(self, user, scope=None):
        scope = scope or {"project": {"id": user.project_id}}
        return self.log_in("password", {"user": {"id": user.id, "password": self.password}}, scope)

    def validations(self):
        # Keystone logs a request after its reply, and before it takes the next.
        self.request("GET", "roles")
        return (self.home / "keystone.log").read_text().count('"GET /v3/auth/tokens')
