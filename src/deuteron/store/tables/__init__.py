"""The tables. A change here needs a migration; a test compares the two.

JSON columns hold only leaves that nothing joins on.
"""

# ruff: noqa: F403
from deuteron.store.tables.attachments import *
from deuteron.store.tables.bookkeeping import *
from deuteron.store.tables.networking import *
from deuteron.store.tables.parts import *
from deuteron.store.tables.peers import *
from deuteron.store.tables.routing import *
