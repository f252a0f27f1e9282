import pytest

# keystonemiddleware's line for each token that Keystone does not know.
refuses_tokens = pytest.mark.warns("Authorization failed for token")


def send(lab, token, method="GET", path="networks", body=None, *, service=None, headers=None):
    tokens = {"X-Auth-Token": token, "X-Service-Token": service}
    given = {name: value for name, value in tokens.items() if value is not None}
    return lab.api.request(method, path, body, {**given, **(headers or {})})


def new_network(lab, token, values=None, **options):
    return send(lab, token, "POST", "networks", {"network": values or {}}, **options)
