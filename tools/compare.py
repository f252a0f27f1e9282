"""Records how a running Neutron answers a parity scenario, for the test suite to compare with.

That Neutron must be empty, use ML2/OVN and noauth, and have the options that --write-config gives.
"""

import argparse
from pathlib import Path

from deuteron.lab.client import ApiClient
from deuteron.lab.installation import Installation
from deuteron.lab.server import write_config
from harness.parity import transcript
from harness.parity.scenarios import SCENARIOS


def main() -> None:
    parser = argparse.ArgumentParser("scripts/compare", description=__doc__)
    parser.add_argument("scenario", choices=SCENARIOS)
    parser.add_argument("--write-config", type=Path, metavar="FILE", help="and do no more")
    parser.add_argument("--port", type=int, help="Neutron's, on 127.0.0.1")
    parser.add_argument("--nb", help="its NB, such as unix:/path/nb.sock")
    parser.add_argument("--sb", help="its SB")
    args = parser.parse_args()
    play, config = SCENARIOS[args.scenario]
    if args.write_config:
        write_config(args.write_config, config)
        return
    if not (args.port and args.nb and args.sb):
        parser.error("recording needs --port, --nb and --sb")
    recording = transcript.Transcript(ApiClient(args.port), Installation(), args.nb, args.sb)
    recording.quiet = 2.0
    play(recording)
    transcript.save(args.scenario, recording.entries)
    print(f"Recorded {len(recording.entries)} answers in {transcript.recording(args.scenario)}")


if __name__ == "__main__":
    main()
