"""Writes a suite's results down as they come, and sums them up."""

import collections
import time
import traceback


class Verdicts:
    """A verdict is `success`, `fail`, `skip` or `not-run`."""

    def __init__(self, out, required):
        """The required tests must succeed; of the others, none may fail."""
        self._required = set(required)
        self._found = dict.fromkeys(required, "not-run")
        self._out = out
        self._details = {"fail": out / "failures.txt", "skip": out / "skips.txt"}
        for path in (*self._details.values(), out / "verdicts.tsv"):
            path.write_text("")

    def add(self, test, verdict, detail):
        self._found[test] = verdict
        if verdict in self._details:
            with self._details[verdict].open("a", errors="backslashreplace") as file:
                file.write(f"=== {test}\n{detail}\n")
        if verdict == "fail":
            print(f"fail  {test}", flush=True)

    def run_in_order(self, checks, stage):
        """Each builds on the one before, so a failure leaves the rest as `not-run`."""
        for check in checks:
            started = time.monotonic()
            try:
                check(stage)
            except Exception:
                self.add(check.__name__, "fail", traceback.format_exc())
                return
            self.add(check.__name__, "success", "")
            print(f"ok    {check.__name__} ({time.monotonic() - started:.0f} s)", flush=True)

    def conclude(self):
        """Whether the run has passed."""
        lines = (f"{verdict}\t{test}\n" for test, verdict in sorted(self._found.items()))
        (self._out / "verdicts.tsv").write_text("".join(lines))
        counts = collections.Counter(self._found.values())
        summary = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
        print(f"{summary or 'No test ran'}. Verdicts, tracebacks and logs are in {self._out}")
        is_complete = all(self._found[test] == "success" for test in self._required)
        return counts["success"] > 0 and not counts["fail"] and is_complete
