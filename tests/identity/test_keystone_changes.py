"""Keystone changes its mind, goes away, or does not trust us."""

import signal

import pytest

from deuteron.lab.processes import wait_for
from tests.identity.calls import refuses_tokens, send

TROUBLE = ("keystonemiddleware", "keystoneauth", "Cannot check a token")


def start(lab, keystone, **options):
    authtoken = {**keystone.authtoken(), **options}
    lab.start_server({"DEFAULT": {"auth_strategy": "keystone"}, "keystone_authtoken": authtoken})


@refuses_tokens
@pytest.mark.parametrize("seconds", [-1, 1])
@pytest.mark.thorough
def test_a_revoked_token_lasts_no_longer_than_token_cache_time(own_lab, keystone, seconds):
    start(own_lab, keystone, token_cache_time=seconds)
    token = keystone.token(keystone.user("member"))
    assert send(own_lab, token).status == 200
    keystone.request("DELETE", "auth/tokens", headers={"X-Subject-Token": token})
    if seconds > 0:
        wait_for("the cache to lapse", lambda: send(own_lab, token).status != 200)
    assert send(own_lab, token).status == 401


def test_keystone_is_asked_once_about_a_token(lab, keystone):
    token = keystone.token(keystone.user("member"))
    before = keystone.validations()
    assert {send(lab, token).status for _ in range(20)} == {200}
    assert keystone.validations() == before + 1


@pytest.mark.warns(*TROUBLE)
def test_without_keystone_known_tokens_work_and_new_ones_get_a_503(own_lab, keystone):
    known, new = (keystone.token(keystone.user("member")) for _ in range(2))
    keystone.stop()
    try:
        start(own_lab, keystone)
        assert send(own_lab, known).status == 503
    finally:
        keystone.start()
    assert send(own_lab, known).status == 200
    keystone.stop()
    try:
        statuses = [send(own_lab, token).status for token in (new, known, None)]
        assert statuses == [503, 200, 401]
    finally:
        keystone.start()
    assert send(own_lab, new).status == 200


@pytest.mark.warns(*TROUBLE)
@pytest.mark.thorough
def test_a_silent_keystone_does_not_hang_a_request(own_lab, keystone):
    start(own_lab, keystone, http_connect_timeout=1, http_request_max_retries=0)
    token = keystone.token(keystone.user("member"))
    keystone.signal(signal.SIGSTOP)
    try:
        assert send(own_lab, token).status == 503
    finally:
        keystone.signal(signal.SIGCONT)
    wait_for("the token to be accepted", lambda: send(own_lab, token).status == 200)


@pytest.mark.warns(*TROUBLE)
def test_our_own_wrong_password_is_not_blamed_on_the_caller(own_lab, keystone):
    start(own_lab, keystone, password="outdated")
    assert send(own_lab, keystone.admin_token).status == 503
    assert "outdated" not in own_lab.server.log.read_text()
