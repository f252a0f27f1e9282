"""Runs inside Schemathesis. Blends its requests with valid ones, so that they reach the rules."""

import json
import random
import re
from pathlib import Path

import schemathesis

_ORDER = json.loads(Path("order.json").read_text())
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_random = random.Random(_ORDER["seed"])


@schemathesis.hook
def before_call(_context, case, _kwargs):
    sample = _ORDER["samples"][case.operation.label]
    case.headers["X-Project-Id"] = sample["project"]
    if _random.random() < 0.9:
        case.path_parameters = dict(sample["variables"])
        if isinstance(case.body, dict):
            ids = [match[0] for match in _UUID.finditer(json.dumps(sample))]
            case.body = _blend(case.body, sample["body"], ids)


@schemathesis.hook
def after_call(_context, case, response):
    with Path(_ORDER["cases"]).open("a") as cases:
        cases.write(f"{response.status_code}\t{case.operation.label}\n")


def _blend(generated, valid, ids):
    """Mostly a few generated values in the valid body: the first bad one ends a request."""
    if isinstance(generated, dict):
        valid = valid if isinstance(valid, dict) else {}
        names = list(generated)
        if len(names) > 3 and _random.random() < 0.8:
            names = _random.sample(names, 3)
        return valid | {name: _blend(generated[name], valid.get(name), ids) for name in names}
    if isinstance(generated, list):
        return [_blend(item, None, ids) for item in generated]
    if isinstance(generated, str) and _UUID.fullmatch(generated):
        return valid or _random.choice(ids or [generated])
    return generated
