from typing import Any

# An object in a request or a reply.
Json = dict[str, Any]
