from contextvars import ContextVar

# The request on whose behalf the current code runs, for log lines.
REQUEST_ID: ContextVar[str] = ContextVar("request_id", default="")
