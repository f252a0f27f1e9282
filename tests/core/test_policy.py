"""Random rules mean the same to us as to oslo.policy, and the same in SQL as in Python."""

import itertools
from contextlib import closing

import pytest
import sqlalchemy as sa
from hypothesis import given, settings
from hypothesis import strategies as st
from oslo_config import cfg
from oslo_policy import policy

from deuteron.core.db.engines import create_engine
from deuteron.core.db.executor import Executor
from deuteron.core.db.pipeline import Connection
from deuteron.core.db.transaction import Tx
from deuteron.core.errors import CannotStart
from deuteron.core.policy import defaults
from deuteron.core.policy.authority import Authority
from deuteron.core.policy.conditions import holds
from deuteron.core.policy.identity import Identity
from deuteron.core.policy.rulebook import Rulebook
from deuteron.core.policy.targets import Target, as_sql
from deuteron.core.resources import catalog
from deuteron.core.resources.context import Caller, Context
from deuteron.registry import REGISTRY
from deuteron.settings import read_settings
from harness.project import Project

# `field:` is Neutron's own check, so oslo.policy cannot vouch for it.
OSLOS_CHECKS = (
    *("@", "!", "role:admin", "role:Member", "role:reader", "is_admin:True", "user_id:u"),
    *("project_id:%(project_id)s", "user_id:%(creator)s", "project_id:a", "'x':%(name)s"),
    *("True:%(enabled)s", "service_roles:service", "roles:%(name)s", "project_name:%(absent)s"),
    *("rule:other", "rule:unknown", "rule:admin_only", "rule:owner", "domain_id:None"),
)
CHECKS_ON_ROWS = (
    *("project_id:%(project_id)s", "tenant_id:%(tenant_id)s", "rule:network_owner", "rule:shared"),
    *("rule:external", "rule:network_device", "rule:sg_owner", "'x':%(name)s", "'x':%(absent)s"),
    *("True:%(admin_state_up)s", "'true':%(admin_state_up)s", "1300:%(mtu)s", "4:%(ip_version)s"),
    *("field:networks:name=~^x|y$", "field:subnets:gateway_ip=10.0.0.1", "field:networks:mtu=13"),
    *("field:networks:provider:network_type=geneve", "field:networks:provider:segmentation_id=x"),
    *("'x':%(tags)s", "'x':%(tags-any)s", "'x':%(fixed_ips)s", "'x':%(changed_since)s"),
    "field:ports:shared=false",
)
CORE = [resource for resource in catalog.resources(REGISTRY).values() if resource.is_core]
CALLERS = st.builds(
    Identity,
    project_id=st.sampled_from("ab"),
    roles=st.lists(st.sampled_from(["admin", "member", "READER", "x"])).map(tuple),
    user_id=st.sampled_from("uv"),
    service_roles=st.sampled_from([(), ("service",)]),
)
TARGETS = st.fixed_dictionaries(
    {},
    optional={
        "project_id": st.sampled_from("ab"),
        "creator": st.sampled_from("uv"),
        "name": st.sampled_from("xX"),
        "enabled": st.booleans(),
    },
)


def rules(checks):
    def larger(rule):
        joined = st.tuples(rule, st.sampled_from(["and", "or", "AND"]), rule).map(" ".join)
        return joined | rule.map("not {}".format) | rule.map("({})".format)

    return st.recursive(st.sampled_from(checks), larger, max_leaves=6)


def authority(caller, **texts):
    return Authority(
        Rulebook(REGISTRY, {name: (text, "a file") for name, text in texts.items()}), caller
    )


@pytest.fixture(scope="module")
def oslo():
    conf = cfg.ConfigOpts()
    conf(args=[], default_config_files=[], default_config_dirs=[])
    return policy.Enforcer(conf, use_conf=False)


@settings(max_examples=200)
@given(rules(OSLOS_CHECKS), rules(OSLOS_CHECKS[:10]), CALLERS, TARGETS)
def test_a_verdict_is_that_of_oslo_policy(oslo, rule, other, caller, target):
    named = ("default", "admin_or_owner", "owner", "admin_only", "context_is_admin")
    texts = {name: defaults.all_rules(REGISTRY).defaults[name] for name in named} | {
        "rule": rule,
        "other": other,
    }
    oslo.set_rules(policy.Rules.from_dict(texts), use_conf=False)
    credentials = {k: list(v) if isinstance(v, tuple) else v for k, v in caller._asdict().items()}
    credentials |= {"is_admin": "admin" in caller.roles, "domain_id": None}
    expected = bool(oslo.enforce("rule", target, credentials))
    assert authority(caller, rule=rule, other=other).allows("rule", target) == expected


@pytest.fixture(scope="module")
def rows(_shared_lab):
    """A context on a database with varied rows, and their ids."""
    ids = {resource: [] for resource in CORE}
    with Project(_shared_lab) as a, Project(_shared_lab) as b:
        for owner, name in itertools.product((a, b), ("x", "ay")):
            values = {"name": name, "admin_state_up": owner is a}
            network = owner.network(mtu=1300 if name == "x" else 1400, tags=[name], **values)
            if name == "x":
                grant = {"object_type": "network", "object_id": network["id"]}
                owner.create("rbac-policies", grant, action="access_as_shared", target_tenant=a.id)
            subnet = owner.subnet(
                network, "10.0.0.0/24", gateway_ip="10.0.0.1" if name == "x" else None
            )
            port = b.port(network, values, device_owner="network:a" if owner is a else "")
            for resource, made in zip(CORE, (network, subnet, port), strict=True):
                ids[resource].append(made["id"])
    server = read_settings([_shared_lab.server.file])
    engine = create_engine(server.database.connection, writes=False)
    with closing(Connection(engine)) as line:
        yield Context(Tx(Executor(line)), server, None, Caller(a.id, True, True)), ids
    engine.dispose()


@settings(max_examples=200)
@given(rules(CHECKS_ON_ROWS), st.sampled_from(CORE))
def test_a_list_shows_the_rows_that_a_check_of_each_would_allow(rows, rule, resource):
    ctx, ids = rows[0], rows[1][resource]
    condition = authority(Identity(ctx.caller.project_id, ()), rule=rule).condition("rule")
    allowed = {i for i in ids if holds(condition, Target(ctx, resource, i, {}).look_up)}
    id_ = resource.kind.table.c.id
    statement = sa.select(id_).where(id_.in_(ids), as_sql(REGISTRY, condition, resource))
    assert set(ctx.tx.values(statement, viewer=ctx.caller.project_id)) == allowed


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("role:a and", "cannot understand"),
        ("admin", "cannot understand"),
        ("rule:rule", "refers to itself"),
        ("http://%(name)s/check", "must name its server"),
        ("http://localhost/a%20b", "write %%"),
        ("field:networks:name=~(", "unterminated"),
        ("field:networks:tags=x", "not supported on that field"),
        ("not field:networks:provider:network_type=~^v", "not supported on that field"),
        (["role:a"], "one string"),
    ],
)
def test_a_rule_that_cannot_be_honoured_is_refused(rule, cause):
    with pytest.raises(CannotStart, match=f"a file: rule: .*{cause}"):
        authority(Identity("a", ()), rule=rule)
