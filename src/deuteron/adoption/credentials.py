"""Finds Neutron, and the credentials for it, where OpenStack's clients do."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from keystoneauth1 import adapter, exceptions, loading, session

from deuteron.core.errors import CannotStart

_FOLDERS = (".", "~/.config/openstack", "/etc/openstack")
# Neutron may need minutes for a page of a large cloud.
_TIMEOUT = 600


def networking_api(cloud: str | None, endpoint: str | None) -> adapter.Adapter:
    cloud = cloud or os.environ.get("OS_CLOUD")
    options = _of_cloud(cloud) if cloud else _of_environment()
    if not options.keys() & {"auth_url", "auth_type"} and not endpoint:
        raise CannotStart(
            "No credentials for Neutron: set an admin's OS_* variables, or give --os-cloud"
        )
    try:
        kind = options.get("auth_type") or ("password" if "auth_url" in options else "none")
        loader: loading.BaseLoader[Any] = loading.get_plugin_loader(kind)
        auth = loader.load_from_options_getter(lambda option: _value(options, option))
    except exceptions.ClientException as error:
        raise CannotStart(f"Cannot use the credentials: {error}") from None
    is_trusting = _is_true(options.get("insecure")) or not _is_true(options.get("verify", True))
    cert = options.get("cert")
    for name in ("cert", "key", *([] if is_trusting else ["cacert"])):
        if options.get(name) and not os.access(str(options[name]), os.R_OK):
            raise CannotStart(f"Cannot read {options[name]}, the {name} of the credentials")
    return adapter.Adapter(
        session.Session(
            auth,
            verify=False if is_trusting else options.get("cacert") or True,
            cert=(cert, options["key"]) if cert and options.get("key") else cert,
            timeout=_TIMEOUT,
        ),
        service_type="network",
        interface=str(options.get("interface") or "public").removesuffix("URL"),
        region_name=options.get("region_name"),
        endpoint_override=endpoint or options.get("network_endpoint_override"),
    )


def _value(options: Mapping[str, Any], option: loading.Opt) -> Any:
    spellings = (each.name.replace("-", "_") for each in (option, *option.deprecated))
    return next((str(options[name]) for name in spellings if name in options), option.default)


def _is_true(value: object) -> bool:
    return str(value).lower() in ("true", "yes", "1")


def _of_environment() -> dict[str, Any]:
    ours = ((name, value) for name, value in os.environ.items() if name.startswith("OS_") and value)
    return {name.removeprefix("OS_").lower(): value for name, value in ours}


def _of_cloud(name: str) -> dict[str, Any]:
    public = _entry(name, "clouds", "OS_CLIENT_CONFIG_FILE")
    if not public:
        raise CannotStart(f"No clouds.yaml in {', '.join(_FOLDERS)} has a cloud named {name}")
    return public | _entry(name, "secure", "OS_CLIENT_SECURE_FILE")


def _entry(name: str, stem: str, variable: str) -> dict[str, Any]:
    """Of the first such file. The options under `auth` join the others."""
    usual = (f"{folder}/{stem}.{suffix}" for folder in _FOLDERS for suffix in ("yaml", "yml"))
    for path in (Path(each).expanduser() for each in (os.environ.get(variable, ""), *usual)):
        if not path.is_file():
            continue
        try:
            entry = yaml.safe_load(path.read_bytes())["clouds"].get(name, {})
            return {**entry, **entry.get("auth", {})}
        except OSError as error:
            raise CannotStart(f"Cannot read {path}: {error.strerror}") from None
        except (yaml.YAMLError, TypeError, KeyError, AttributeError):
            # The parser's message may quote a password.
            raise CannotStart(f"{path} is no YAML with a map of `clouds`") from None
    return {}
