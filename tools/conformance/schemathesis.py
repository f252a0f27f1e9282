"""Requests that Schemathesis generates from the OpenAPI document. None may get a 5xx."""

import contextlib
import json
import re
import subprocess
from collections import Counter
from pathlib import Path

from deuteron.lab.cloud import Lab
from deuteron.lab.processes import environment
from deuteron.lab.server import merged
from harness.sql_servers import SQL_SERVERS
from harness.world import EVERY_FEATURE, ROUTES, World
from tools import arguments
from tools.conformance import environments

_LIMITS = ("network", "subnet", "port", "security_group", "security_group_rule", "router")
_SETTINGS = {"quotas": {f"quota_{name}": -1 for name in (*_LIMITS, "rbac_policy", "floatingip")}}


def add_arguments(parser):
    parser.add_argument(
        "--examples", type=int, default=50, help="random ones a route (default: %(default)s)"
    )
    parser.add_argument("--seed", type=int, default=1, help="(default: %(default)s)")
    parser.add_argument("--regex", default="/", help="only routes whose paths match")
    arguments.add_database(parser)
    arguments.add_out(parser)


def run(args):
    python, out = environments.install("schemathesis"), args.out
    out.mkdir(parents=True, exist_ok=True)
    log, cases = out / "deuteron.log", out / "cases.tsv"
    log.unlink(missing_ok=True)
    cases.write_text("")
    with SQL_SERVERS[args.database]() as sql, Lab() as lab, contextlib.ExitStack() as worlds:
        database = {"database": {"connection": sql.new_database()}}
        lab.start_server(merged(EVERY_FEATURE, _SETTINGS, database), log)
        samples = dict(_sample(worlds.enter_context(World(lab)), route) for route in ROUTES)
        order = {"samples": samples, "seed": args.seed, "cases": str(cases)}
        (lab.home / "order.json").write_text(json.dumps(order))
        status = _run_schemathesis(python, lab, args)
    classes = Counter(f"{line[0]}xx" for line in cases.read_text().splitlines())
    print(f"{classes.total()} requests:", ", ".join(f"{n} {c}" for c, n in sorted(classes.items())))
    return 1 if status or classes["5xx"] or not classes["2xx"] else 0


def _sample(world, route):
    request, template = world.request_for(route), route.path.replace(":path", "")
    variables = re.fullmatch(re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", template), request.path)
    sample = {"variables": variables.groupdict(), "body": request.body, "project": world.project}
    return f"{route.method} {template}", sample


def _run_schemathesis(python, lab, args):
    options = {
        "checks": "not_a_server_error",
        "phases": "coverage,fuzzing",
        "include-path-regex": args.regex,
        "max-examples": args.examples,
        "seed": args.seed,
        "max-redirects": 0,
        "suppress-health-check": "all",
        "generation-database": "none",
        "warnings": "off",
    }
    program = [python.with_name("schemathesis"), "run", "--no-shrink", "--continue-on-failure"]
    program += [f"--{name}={value}" for name, value in options.items()]
    hooks = Path(__file__).with_name("schemathesis_hooks.py")
    return subprocess.run(
        ["setpriv", "--pdeathsig", "KILL", *program, f"http://127.0.0.1:{lab.server.port}/openapi"],
        cwd=lab.home,
        env=environment({"SCHEMATHESIS_HOOKS": str(hooks), "XDG_CACHE_HOME": str(lab.home)}),
        stdin=subprocess.DEVNULL,
    ).returncode
