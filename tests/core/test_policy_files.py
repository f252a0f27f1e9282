import json
import subprocess
import sys

import pytest

from deuteron.core.config.policy_files import PolicyFiles
from deuteron.core.errors import CannotStart

RULES = {"get_port": "role:réseau", "create_port:fixed_ips": "!", "get_flavor": ""}
AS_YAML = '# Réseau\nget_port: role:réseau # ok\n"create_port:fixed_ips": \'!\'\nget_flavor: ""\n'


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "policy.yaml").write_bytes(text.encode(encoding))
    return {name: rule for name, (rule, _) in PolicyFiles([tmp_path]).read().items()}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text", [AS_YAML, AS_YAML.replace("\n", "\r\n"), json.dumps(RULES, indent="\t")]
)
def test_rules_are_read_however_they_were_saved(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == RULES


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("delete_port: !", "delete_port: .*in quotes"),
        ("delete_port:", "delete_port: .*in quotes"),
        ("delete_port: ! role:reader", "delete_port: .*in quotes"),
        ("delete_port: @", "cannot start any token"),
        ("```", "cannot start any token"),
    ],
)
def test_what_yaml_would_turn_into_another_rule_is_refused(tmp_path, line, cause):
    with pytest.raises(CannotStart, match=f"policy.yaml, line 2: .*{cause}"):
        read(tmp_path, f'get_port: "@"\n{line}\n')


def test_config_files_in_an_ascii_locale(tmp_path):
    (tmp_path / "a.conf").write_text("# Réseau\n[nova]\nregion_name = é\n", "utf-8")
    program = (
        "import pathlib; from deuteron.core.config import files, services;"
        "print(ascii(files.ConfigFiles([pathlib.Path('a.conf')]).read(services.Nova).region_name))"
    )
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert done.stdout.strip() == ascii("é"), done.stderr
