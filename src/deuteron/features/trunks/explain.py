from deuteron.core.diagnostics.extension_points import Subject
from deuteron.core.resources.context import Context
from deuteron.features.ports.tables import PORT, Port
from deuteron.features.trunks import subports


def parent(ctx: Context, port: Port) -> list[Subject]:
    return [Subject(PORT, subports.parent_of(ctx, port))] if port.is_subport else []
