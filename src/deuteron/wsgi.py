"""`deuteron.wsgi:application`, for uWSGI and mod_wsgi. Importing this starts a server."""

import sys

from deuteron.cli import neutron_flags
from deuteron.server.start import wsgi_application

application = wsgi_application(neutron_flags.wsgi_sources(sys.argv[1:]))
