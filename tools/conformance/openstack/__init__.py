"""Real Nova, libvirt, Placement, os-vif, RabbitMQ and SR-IOV agent around Deuteron"""

from deuteron.lab.cloud import Lab
from deuteron.lab.processes import LabError
from harness.keystone import Keystone
from harness.sql_servers import MariaDb
from tools import arguments
from tools.conformance import environments
from tools.conformance.openstack import checks
from tools.conformance.openstack.services import Services
from tools.conformance.openstack.stage import Stage
from tools.conformance.verdicts import Verdicts, by_name


def add_arguments(parser):
    parser.add_argument(
        "--only", metavar="TEXT", default="", help="checks with this in their names"
    )
    arguments.add_out(parser)


def run(args):
    if not (chosen := [check for check in checks.ALL if args.only in check.__name__]):
        raise LabError(f"No check has {args.only} in its name")
    for environment in ("nova", "neutron"):
        environments.install(environment)
    out = args.out / "openstack"
    out.mkdir(parents=True, exist_ok=True)
    verdicts = Verdicts(out, [check.__name__ for check in chosen])
    print("Starting Keystone, RabbitMQ, Placement and Nova", flush=True)
    with Keystone() as keystone, MariaDb() as sql, Lab() as lab:
        lab.add_hosts(3)
        services = Services(lab, keystone, sql, out)
        services.start(fake_hosts=lab.hosts[:-1])
        stage = Stage(lab, keystone, services, sql.new_database(), out)
        verdicts.run(by_name(chosen), stage, stops=lambda _name: False)
    return 0 if verdicts.conclude() else 1
