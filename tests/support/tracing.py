"""`trace` without starting a process for each question."""

from deuteron.cli.looking import look
from deuteron.config.load import server_settings
from deuteron.ops.trace.connection import trace
from deuteron.ops.trace.program import Program


def tracer(lab):
    settings = server_settings([lab.server.file])
    program = Program(settings.ovsdb, lab.ovn.prefix)
    return lambda *question: look(settings, lambda vantage: trace(vantage, program, *question))
