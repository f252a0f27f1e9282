import pytest

from deuteron.adoption.credentials import networking_api
from deuteron.adoption.source import Neutron
from deuteron.core.errors import CannotStart

CLOUDS = """
clouds:
  ours:
    auth: {auth_url: "http://127.0.0.1:1/v3", username: admin, project_id: 1234}
    region_name: East
    interface: internal
    verify: false
"""


@pytest.fixture
def files(tmp_path, monkeypatch):
    for variable, name in ("OS_CLIENT_CONFIG_FILE", "clouds"), ("OS_CLIENT_SECURE_FILE", "secure"):
        monkeypatch.setenv(variable, str(tmp_path / f"{name}.yaml"))
    (tmp_path / "clouds.yaml").write_text(CLOUDS)
    (tmp_path / "secure.yaml").write_text("clouds: {ours: {auth: {password: hidden}}}")
    return tmp_path


def test_a_cloud_is_read_from_both_files_and_not_from_the_variables(files, monkeypatch):
    monkeypatch.setenv("OS_USERNAME", "another")
    api = networking_api("ours", None)
    assert (api.region_name, api.interface, api.session.verify) == ("East", "internal", False)
    shown = api.session.auth.get_cache_id_elements()
    assert (shown["username"], shown["password"], shown["project_id"]) == (
        "admin",
        "hidden",
        "1234",
    )


def test_the_variables_may_have_their_older_names(monkeypatch, tmp_path):
    (authority := tmp_path / "ca.pem").touch()
    given = {"AUTH_URL": "http://127.0.0.1:1", "USERNAME": "u", "PASSWORD": "p", "TENANT_NAME": "t"}
    for name, value in {**given, "CACERT": str(authority)}.items():
        monkeypatch.setenv(f"OS_{name}", value)
    api = networking_api(None, "http://127.0.0.1:2")
    assert api.session.auth.get_cache_id_elements()["project_name"] == "t"
    assert (api.get_endpoint(), api.session.verify) == ("http://127.0.0.1:2", str(authority))


def test_bad_credentials_are_named_and_no_password_is(files, monkeypatch):
    with pytest.raises(CannotStart, match="No credentials for Neutron"):
        networking_api(None, None)
    with pytest.raises(CannotStart, match="has a cloud named other"):
        networking_api("other", None)
    (files / "secure.yaml").write_text("clouds: {password: hidden")
    with pytest.raises(CannotStart, match=r"secure\.yaml is no YAML with a map of `clouds`$"):
        networking_api("ours", None)
    monkeypatch.setenv("OS_AUTH_TYPE", "telepathy")
    with pytest.raises(CannotStart, match="telepathy"):
        networking_api(None, None)


@pytest.mark.parametrize("variable", ["OS_CACERT", "OS_CERT"])
@pytest.mark.parametrize("has_keystone", [False, True])
def test_a_missing_certificate_is_named(monkeypatch, tmp_path, variable, has_keystone):
    url = "https://127.0.0.1:1"
    monkeypatch.setenv(variable, str(tmp_path / "absent.pem"))
    if has_keystone:
        for name, value in {"AUTH_URL": f"{url}/v3", "USER_ID": "u", "PASSWORD": "p"}.items():
            monkeypatch.setenv(f"OS_{name}", value)
    with pytest.raises(CannotStart, match=r"absent\.pem"):
        Neutron(networking_api(None, url), print)


def test_reading_never_makes_the_source_create_a_default_group(lab, project):
    api = networking_api(None, f"http://127.0.0.1:{lab.server.port}")
    api.additional_headers = {"X-Project-Id": project.id}
    with pytest.raises(CannotStart, match="openstack security group list"):
        Neutron(api, print)
    assert project.get(f"quotas/{project.id}/details")["security_group"]["used"] == 0
    project.get("security-groups")
    assert "quota_details" in Neutron(api, print).extensions
