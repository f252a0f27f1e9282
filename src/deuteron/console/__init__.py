"""The console: its static files, and signing in. All that it shows comes from the API's routes."""
