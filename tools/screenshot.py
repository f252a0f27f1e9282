"""Starts `deuteron dev --sample`, and saves a picture of its console."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from deuteron.lab.server import free_port
from harness.browser import Browser

_PICTURE = Path(__file__).parents[1] / "docs/console.png"
_SIZE = (1440, 720)


def capture(url, path, theme):
    with Browser(url, _SIZE) as browser:
        browser.resize(*_SIZE, scale=1.5)
        browser.prefer(theme)

        def shows_both_faults():
            browser.load("topology")
            return all(map(browser.settle().__contains__, ("host is dead", "has not come up")))

        browser.until("faults", shows_both_faults)
        browser.driver.save_screenshot(path)


def main():
    parser = argparse.ArgumentParser("scripts/screenshot", description=__doc__)
    parser.add_argument("--out", type=Path, default=_PICTURE, metavar="FILE")
    parser.add_argument("--theme", choices=("dark", "light"), default="dark")
    args, port = parser.parse_args(), free_port()
    with tempfile.TemporaryDirectory() as data:
        argv = [sys.executable, "-m", "deuteron", "dev", "--sample", f"--port={port}"]
        with subprocess.Popen([*argv, f"--data={data}"], stdout=subprocess.PIPE, text=True) as dev:
            try:
                if not any(line.startswith("Ready.") for line in dev.stdout):
                    sys.exit("`deuteron dev --sample` did not start")
                capture(f"http://127.0.0.1:{port}/console/", args.out, args.theme)
            finally:
                dev.terminate()
    print(args.out)


if __name__ == "__main__":
    main()
