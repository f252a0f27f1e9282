from deuteron.core.db.rows import NAME, Column, IdentifiedRow, column


class ReportedProvider(IdentifiedRow, table="reported_providers"):
    """One that we have put into Placement. No other is ever taken out."""

    name: Column[str] = column(NAME)
    # The chassis or agent that asked for it. Empty for a segment.
    source: Column[str] = column(NAME)
