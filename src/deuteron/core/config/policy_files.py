"""Finds and reads the operator's policy rules, as text."""

import ssl
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from deuteron.core.config import parsers as p
from deuteron.core.config.files import ConfigFiles, expand
from deuteron.core.config.options import option
from deuteron.core.config.text_files import read_text
from deuteron.core.errors import CannotStart

_FORM = "application/x-www-form-urlencoded"


@dataclass(frozen=True)
class PolicyOptions:
    policy_file: str = option("oslo_policy", str, "")
    """The file of rules that replace the default policy. A relative name is looked for beside the
    config files. Without it, `policy.yaml` is read if it exists."""
    policy_dirs: tuple[str, ...] = option("oslo_policy", p.words, ("policy.d",))
    """Directories of further policy files, which are read after `policy_file` in the order of their
    names."""
    enforce_new_defaults: bool = option("oslo_policy", p.boolean, True)
    """If false, the former default rules apply too, and they admit any role in a project."""


@dataclass(frozen=True)
class RemoteChecks:
    remote_timeout: float = option("oslo_policy", p.seconds, 10.0)
    """Seconds that the server of an `http:` or `https:` check has to answer. After that, the check
    denies."""
    remote_content_type: str = option("oslo_policy", p.one_of(_FORM, "application/json"), _FORM)
    """How the request of an `http:` or `https:` check is encoded."""
    verifies: bool = option("oslo_policy", p.boolean, False, "remote_ssl_verify_server_crt")
    """If true, the certificate of an `https:` check's server is verified. If false, any certificate
    is accepted."""
    remote_ssl_ca_crt_file: str = option("oslo_policy", p.readable_file, "")
    """The authorities for `remote_ssl_verify_server_crt`. Without it, the system's are used."""
    remote_ssl_client_crt_file: str = option("oslo_policy", p.readable_file, "")
    """The certificate that Deuteron presents to the server of an `https:` check."""
    remote_ssl_client_key_file: str = option("oslo_policy", p.readable_file, "")
    """The key of `remote_ssl_client_crt_file`, unless that file holds it."""

    def tls(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self.remote_ssl_ca_crt_file or None)
        if certificate := self.remote_ssl_client_crt_file:
            context.load_cert_chain(certificate, self.remote_ssl_client_key_file or None, "")
        if not self.verifies:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context


@dataclass(frozen=True)
class PolicyFiles:
    # Files and folders. They need not exist yet.
    places: Sequence[Path] = ()
    has_former_defaults: bool = False
    remote_checks: RemoteChecks = field(default_factory=RemoteChecks)

    def stamp(self) -> list[tuple[Path, int]]:
        """Differs after any of the files has changed."""
        return [(path, path.stat().st_mtime_ns) for path in self._paths()]

    def read(self) -> dict[str, tuple[object, Path]]:
        """Each rule, and the last file that set it."""
        return {name: (rule, path) for path in self._paths() for name, rule in _rules(path).items()}

    def _paths(self) -> list[Path]:
        return [path for place in self.places for path in expand(place) if path.is_file()]


def _rules(path: Path) -> dict[str, object]:
    # Tabs are allowed in JSON as people indent it.
    text = read_text(path).expandtabs(1)
    try:
        # Every scalar stays a string.
        found = yaml.load(text, yaml.BaseLoader) or {}
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise CannotStart(f"{path}{line}: {error.problem}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise CannotStart(f"{path}: {' '.join(str(error).split())}") from None
    if not isinstance(found, dict):
        raise CannotStart(f'{path}: expected lines such as "get_port": "role:reader"')
    document = yaml.compose(text, yaml.BaseLoader)
    for name, rule in document.value if document else ():
        # YAML drops a bare `!`, and the empty rule that is left would allow everyone.
        if text[rule.start_mark.index : rule.end_mark.index][:1] in ("", "!"):
            raise CannotStart(
                f"{path}, line {name.start_mark.line + 1}: {name.value}: write the rule in "
                'quotes: "!" allows nobody, and "@" everyone'
            )
    return found


def policy_files(files: ConfigFiles) -> PolicyFiles:
    options = files.read(PolicyOptions)
    with files.blaming("oslo_policy", "policy_file"):
        main = files.locate(options.policy_file or "policy.yaml")
        if options.policy_file and not main.is_file():
            reason = f"there is no file {main}, so only the defaults and policy_dirs apply"
            files.warn("oslo_policy", "policy_file", reason)
    with files.blaming("oslo_policy", "policy_dirs"):
        places = [main, *map(files.locate, options.policy_dirs)]
    return PolicyFiles(places, not options.enforce_new_defaults, files.read(RemoteChecks))
