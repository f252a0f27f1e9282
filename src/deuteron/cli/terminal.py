"""Where commands print. Users' text is never taken for markup."""

import json
from typing import Any

from rich.console import Console
from rich.progress import Progress

console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)


def progress_bars() -> Progress:
    """On standard error, and only if a person is watching."""
    errors = Console(stderr=True)
    return Progress(
        console=errors,
        transient=True,
        disable=not errors.is_terminal,
        # Lines for a file or a pipe must not go to the terminal in its place.
        redirect_stdout=console.is_terminal,
    )


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2))
