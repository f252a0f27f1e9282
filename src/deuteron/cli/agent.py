"""Runs the agent until it is told to stop."""

import asyncio
import os
import resource
import signal
from argparse import Namespace

import uvloop

from deuteron.agent.agent import run as run_services
from deuteron.core.config.agent import agent_settings
from deuteron.core.errors import CannotStart
from deuteron.core.logs import start_logging
from deuteron.core.ovn import endpoints


def agent(args: Namespace) -> int:
    settings = agent_settings(args.sources)
    if os.geteuid():
        raise CannotStart("The agent makes network namespaces, and must be started as root")
    start_logging(settings.logging, settings.notices, settings.warnings)
    southbound = endpoints.southbound(settings.ovsdb)
    # Each network takes descriptors, and so does each connection.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    async def run() -> None:
        # The namespaces stay, so that a restart does not disturb the guests.
        running = asyncio.create_task(run_services(settings, southbound))
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, running.cancel)
        await asyncio.wait([running])
        if not running.cancelled():
            running.result()

    uvloop.run(run())
    return 0
