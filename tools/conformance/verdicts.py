"""Writes a suite's results down as they come, and sums them up."""

import collections
import time
import traceback

from deuteron.cli.terminal import progress_bars


def by_name(functions):
    return {function.__name__: function for function in functions}


def steps_of(owner):
    return {step: getattr(owner, step) for step in owner.STEPS}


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

    def run(self, checks, *args, stops=lambda _name: True):
        """Calls the checks, which are given by name. A failure that `stops` leaves the rest."""
        with progress_bars() as progress:
            task = progress.add_task("", total=len(checks))
            for done, (name, check) in enumerate(checks.items()):
                progress.update(task, completed=done, description=name)
                started = time.monotonic()
                try:
                    remark = check(*args)
                except Exception:
                    self.add(name, "fail", traceback.format_exc())
                    if stops(name):
                        return
                else:
                    self.add(name, "success", "")
                    line = f"ok    {name} ({time.monotonic() - started:.0f} s)"
                    print(f"{line}: {remark}" if remark else line, flush=True)

    def has_failure(self):
        return "fail" in self._found.values()

    def conclude(self):
        """Whether the run has passed."""
        lines = (f"{verdict}\t{test}\n" for test, verdict in sorted(self._found.items()))
        (self._out / "verdicts.tsv").write_text("".join(lines))
        counts = collections.Counter(self._found.values())
        summary = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
        print(f"{summary or 'No test ran'}. Verdicts, tracebacks and logs are in {self._out}")
        is_complete = all(self._found[test] == "success" for test in self._required)
        return counts["success"] > 0 and not counts["fail"] and is_complete
