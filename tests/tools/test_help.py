"""The benchmarks are too slow for the suite, so nothing else would notice a renamed import."""

import importlib

import pytest

from tools.bench import BENCHMARKS


@pytest.mark.parametrize("name", BENCHMARKS)
def test_each_benchmark_explains_itself(name, capsys):
    with pytest.raises(SystemExit):
        importlib.import_module(f"tools.bench.{name}").main(["--help"])
    assert f"scripts/bench {name}" in capsys.readouterr().out
