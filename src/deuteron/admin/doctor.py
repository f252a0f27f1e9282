from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from deuteron.admin.database import opened
from deuteron.core.errors import CannotStart
from deuteron.core.findings import Finding, State
from deuteron.core.policy.rulebook import read_rulebook
from deuteron.diagnostics import control_checks, doctor
from deuteron.diagnostics.connect import run_connected
from deuteron.settings import read_settings


def examine(sources: Sequence[Path]) -> list[Finding]:
    """Files or a database that cannot be used are findings too."""
    try:
        settings = read_settings(sources)
        warnings = (
            *settings.warnings,
            *read_rulebook(settings.policy_files, settings.registry).warnings,
        )
    except CannotStart as error:
        return [Finding("config", State.BROKEN, str(error), cause="bad_config")]
    of_the_files = (
        control_checks.config(replace(settings, warnings=warnings)),
        control_checks.plugins(settings),
    )
    try:
        with opened(sources):
            return [*of_the_files, *run_connected(settings, doctor.examine, with_ports=False)]
    except CannotStart as error:
        return [*of_the_files, Finding("SQL", State.BROKEN, str(error), cause="sql_unusable")]
