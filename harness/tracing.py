"""`trace` without starting a process for each question."""

from deuteron.diagnostics.connect import run_connected
from deuteron.diagnostics.trace.connection import trace
from deuteron.diagnostics.trace.program import Program
from deuteron.settings import read_settings


def tracer(lab):
    settings = read_settings([lab.server.file])
    program = Program(settings.ovsdb, lab.ovn.prefix)
    return lambda *question: run_connected(settings, lambda cloud: trace(cloud, program, *question))
