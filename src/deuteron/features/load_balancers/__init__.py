"""Octavia's OVN provider writes its load balancers into NB itself. We only look at them."""

from deuteron.core.feature import Feature
from deuteron.features.load_balancers import explain

FEATURE = Feature(diagnostics=explain.DIAGNOSTICS)
