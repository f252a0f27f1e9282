"""How long the records of past requests are kept."""

from dataclasses import dataclass

from deuteron.core.config import parsers as p
from deuteron.core.config.options import option

DAY = 24 * 3600


@dataclass(frozen=True)
class Retention:
    history_days: int = option("deuteron", p.integer(0, 36500), 90)
    """Days for which changes and former holders of addresses are kept; 0 records none."""
    idempotency_key_lifetime: int = option("deuteron", p.integer(1), DAY)
    """Seconds for which a create with the same `Idempotency-Key` returns the first result."""
