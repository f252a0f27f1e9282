"""The diagnoses that an OVN worker makes for the API and for commands."""

import asyncio

from deuteron.core.cluster.jobs import Handler, Progress
from deuteron.core.diagnostics.context import DiagnosticContext
from deuteron.core.errors import CannotStart, Unavailable
from deuteron.core.json import Json
from deuteron.core.ovn.tables import SWITCH_PORT
from deuteron.diagnostics import doctor, ovn_rows
from deuteron.diagnostics.explain import explain
from deuteron.diagnostics.trace.connection import Trace, trace
from deuteron.diagnostics.trace.program import Program

# ovn-trace loads all of SB. Members have places of their own, so that they hold up no admin.
_MOST_TRACES_AT_ONCE = 2
# SB answers nobody while it is loaded, so a member's place then stays taken for a while.
_PORTS_FOR_A_SECOND_OF_PAUSE = 500


def handlers(context: DiagnosticContext) -> dict[str, Handler]:
    places = {is_admin: asyncio.Semaphore(_MOST_TRACES_AT_ONCE) for is_admin in (True, False)}

    busy_projects: set[str] = set()

    def release(project_id: str | None) -> None:
        places[project_id is None].release()
        busy_projects.discard(project_id)

    async def run_trace(job: Json, _progress: Progress) -> Trace:
        project_id = job["project_id"]
        if (place := places[project_id is None]).locked() or project_id in busy_projects:
            raise Unavailable("ServiceUnavailable", "Other traces are running. Try again soon.")
        ports = 0 if project_id is None else len(context.nb.replica.tables[SWITCH_PORT])
        await place.acquire()
        busy_projects.update(filter(None, [project_id]))
        try:
            return await trace(
                context,
                Program(context.settings.ovsdb),
                *(job[name] for name in ("source", "target", "protocol", "port")),
                is_live=job["live"],
                project_id=project_id,
            )
        except CannotStart as error:
            reason = str(error) if project_id is None else "The cloud cannot trace this now."
            raise Unavailable("ServiceUnavailable", reason) from None
        finally:
            pause = ports // _PORTS_FOR_A_SECOND_OF_PAUSE
            asyncio.get_running_loop().call_later(pause, release, project_id)

    return {
        "explain": lambda job, _: explain(context, job["kind"], job["name"]),
        "explain own": lambda job, _: explain(context, job["kind"], job["name"], job["project_id"]),
        "trace": run_trace,
        "ovn rows": lambda job, _: ovn_rows.of(context, job["kind"], job["name"]),
        "doctor": lambda _job, _: doctor.examine(context),
    }
