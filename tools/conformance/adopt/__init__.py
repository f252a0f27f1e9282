"""Adopts a cloud with every feature from stock Neutron, and goes back, while guests ping."""

import time
from contextlib import ExitStack

from harness.sql_servers import SQL_SERVERS
from tools import arguments
from tools.conformance.adopt.cutover import Cutover
from tools.conformance.adopt.stage import Stage
from tools.conformance.verdicts import Verdicts


def add_arguments(parser):
    arguments.add_database(parser)
    arguments.add_out(parser)
    parser.add_argument("--distributed", action="store_true", help="with distributed floating IPs")


def run(args):
    out, started = args.out, time.monotonic()
    out.mkdir(parents=True, exist_ok=True)

    def say(text):
        print(f"{time.monotonic() - started:5.0f} s  {text}", flush=True)

    verdicts = Verdicts(out, Cutover.STEPS)
    with ExitStack() as stack:
        stage = Stage(
            stack, out, {"ovn": {"enable_distributed_floating_ip": args.distributed}}, say
        )
        say("Building the cloud")
        stage.build()
        sql = stack.enter_context(SQL_SERVERS[args.database]())
        Cutover(stage, sql.new_database(), out).run(verdicts)
    return 0 if verdicts.conclude() else 1
