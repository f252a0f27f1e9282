"""The dashboard and the alert rules may use only metrics that exist."""

import json
import re
from pathlib import Path

import yaml

from deuteron.agent import metrics as agent_metrics
from deuteron.core import metrics as server_metrics
from deuteron.core.api import health

FOLDER = Path(__file__).parents[2] / "packaging" / "monitoring"
SUFFIXES = {"counter": ["_total"], "histogram": ["_bucket", "_count", "_sum"], "gauge": [""]}


def test_every_metric_that_is_watched_is_served():
    declared = [*vars(agent_metrics).values(), *vars(server_metrics).values()]
    families = [f for each in declared if hasattr(each, "_labelnames") for f in each.describe()]
    served = {family.name + suffix for family in families for suffix in SUFFIXES[family.type]}
    # These are built for each scrape.
    served |= set(re.findall(r'"(deuteron_\w+)"', Path(health.__file__).read_text()))
    panels = json.loads((FOLDER / "dashboard.json").read_text())["panels"]
    (group,) = yaml.safe_load((FOLDER / "alerts.yml").read_text())["groups"]
    for query in [*group["rules"], *(target for panel in panels for target in panel["targets"])]:
        assert set(re.findall(r"deuteron_\w+", query["expr"])) <= served, query
