"""Where the log goes, and what a request's line names."""

import re
import socket
import sys

import pytest

from deuteron.lab.processes import run, wait_for
from harness.project import Project

# As deployers write it: the logger `neutron` is the one at INFO, with oslo.log's formatter.
LOGGING_CONF = """
[loggers]
keys = root,neutron
[handlers]
keys = file,stderr
[formatters]
keys = context
[logger_root]
level = WARNING
handlers = stderr
[logger_neutron]
level = INFO
handlers = file
qualname = neutron
[handler_stderr]
class = StreamHandler
args = ()
formatter = context
[handler_file]
class = FileHandler
args = ('{path}',)
formatter = context
[formatter_context]
class = oslo_log.formatters.ContextFormatter
"""
# Points the two well-known paths at the test's sockets, in a mount namespace of its own.
REDIRECT = """
mount -t tmpfs none /run; mkdir -p /run/systemd/journal; mount --bind "$0/dev" /dev
ln -s "$0/journal" /run/systemd/journal/socket; exec "$@"
"""
ONE_LINE = """
import logging, pathlib, sys
from deuteron.core.logs import start_logging
from deuteron.core.config.files import ConfigFiles
from deuteron.core.config.logs import read_logging
start_logging(read_logging(ConfigFiles([pathlib.Path(sys.argv[1])])))
logging.getLogger("deuteron.test").warning("one\\nline")
"""


def line_with(path, text):
    lines = wait_for(text, lambda: [each for each in path.read_text().splitlines() if text in each])
    return lines[0]


def test_a_requests_line_names_its_project_and_client_behind_a_proxy(own_lab):
    options = {"oslo_middleware": {"enable_proxy_headers_parsing": True}}
    own_lab.start_server({**options, "DEFAULT": {"use_stderr": True, "log_dir": own_lab.home}})
    headers = {"X-Forwarded-For": "192.0.2.7", "X-Project-Id": "p", "X-Forwarded-Prefix": "/net"}
    assert own_lab.api.request("GET", "/net/v2.0/ports", headers=headers).status == 200
    line = line_with(own_lab.home / "deuteron.log", "GET /v2.0/ports")
    assert line.endswith("user - project p client 192.0.2.7,127.0.0.1")


def test_a_logging_file_for_neutron_gets_our_lines(own_lab):
    lab, path = own_lab, own_lab.home / "theirs.log"
    (lab.home / "logging.conf").write_text(LOGGING_CONF.format(path=path))
    lab.start_server({"DEFAULT": {"log_config_append": lab.home / "logging.conf"}})
    with Project(lab) as project:
        request_id = project.request("GET", "ports/a%0Ab").headers["X-OpenStack-Request-ID"]
    assert re.search(
        rf"INFO deuteron.core.api.app \[.*{request_id} - {project.id} .*GET /v2.0/ports/a\\nb 404",
        line_with(path, request_id),
    )


@pytest.mark.parametrize(
    ("option", "path", "expected"),
    [
        ("use_syslog", "dev/log", rb"^<132>.*one\\nline"),
        ("use_journal", "journal", rb"(?s)MESSAGE=[^\n]*one\\nline.*PRIORITY=4\n.*FACILITY=16\n"),
    ],
)
def test_syslog_and_the_journal(tmp_path_factory, option, path, expected):
    home = tmp_path_factory.mktemp("log")
    (home / "dev").mkdir()
    (home / "a.conf").write_text(f"[DEFAULT]\n{option} = true\nsyslog_log_facility = LOG_LOCAL0\n")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(str(home / path))
        program = [sys.executable, "-c", ONE_LINE, home / "a.conf"]
        run(["unshare", "--map-root-user", "--mount", "sh", "-ec", REDIRECT, home, *program])
        assert re.search(expected, listener.recv(65536, socket.MSG_DONTWAIT))
