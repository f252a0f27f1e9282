"""`deuteron.wsgi:application`, for uWSGI and mod_wsgi. Importing this starts a server."""

from deuteron.cli.start import wsgi_application

application = wsgi_application()
