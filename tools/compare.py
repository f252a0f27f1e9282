"""Records how a running Neutron answers the parity scenario, for the test suite to compare with.

That Neutron must be empty, use ML2/OVN and noauth, and have `tests.parity.scenario.CONFIG`.
"""

import argparse

from deuteron.lab.client import ApiClient
from deuteron.lab.installation import Installation
from tests.parity import scenario, transcript


def main() -> None:
    parser = argparse.ArgumentParser("scripts/compare", description=__doc__)
    parser.add_argument("--port", type=int, required=True, help="Neutron's, on 127.0.0.1")
    parser.add_argument("--nb", required=True, help="its NB, such as unix:/path/nb.sock")
    parser.add_argument("--sb", required=True, help="its SB")
    args = parser.parse_args()
    recording = transcript.Transcript(ApiClient(args.port), Installation(), args.nb, args.sb)
    scenario.play(recording)
    transcript.save(recording.entries)
    print(f"Recorded {len(recording.entries)} answers in {transcript.RECORDING}")


if __name__ == "__main__":
    main()
