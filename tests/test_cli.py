import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from fastdbm.cli import app

SAMPLES = Path(__file__).with_name("samples")


def fastdbm(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_json_is_one_object_of_the_results_fields():
    run = fastdbm("solve", "onemax-20", "--seed", 0, "--json", "--progress")
    result = json.loads(run.stdout)
    assert (run.exit_code, result["x"], result["stop_reason"]) == (0, [1] * 20, "target")
    assert result["history"]["fun"][-1] == result["fun"] == 20
    assert "model" not in result


def test_json_has_null_for_what_is_not_finite():
    result = json.loads(fastdbm("solve", "hiff-8", "--time-limit", 0, "--json").stdout)
    assert (result["x"], result["fun"], result["success"]) == (None, None, False)


@pytest.mark.parametrize(
    ("arguments", "best"),
    [
        (["trap4-8", "--sense", "min"], 0),
        (["trap5-200", "--initial", "1" * 200], 200),
        ([SAMPLES / "two.orlib", "--format", "orlib", "--instance", 2], 13),
        ([SAMPLES / "small.qubo", "--sense", "max"], 13),
    ],
)
def test_flags_reach_the_run(arguments, best):
    assert f"best value   {best}\n" in fastdbm("solve", *arguments, "--seed", 0).stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["trap5-52"], "multiple of k"),
        (["tarp5-50"], "no such file"),
        ([SAMPLES, "--format", "nk"], "samples: "),
        ([SAMPLES / "two.orlib"], "give the format"),
        ([SAMPLES / "small.cnf", "--format", "nk"], "small.cnf, line 2: expected a header"),
        (["onemax-9", "--method", "magic"], "dbm-paper"),
        (["onemax-9", "--initial", "01x"], "0 and 1"),
    ],
)
def test_bad_input_exits_2_with_one_line(arguments, cause):
    run = fastdbm("solve", *arguments, "--json")
    assert (run.exit_code, run.stdout, run.stderr.count("\n")) == (2, "", 1)
    assert cause in run.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_during_a_fit_prints_the_best_so_far():
    code = """
import signal, sys
from fastdbm import cli, models
signal.signal(signal.SIGINT, signal.default_int_handler)
fit = models.DBM.fit
models.DBM.fit = lambda self, X: (print("fitting", file=sys.stderr, flush=True), fit(self, X))
cli.main()"""
    flags = ["solve", "trap5-2000", "--method", "dbm-paper", "--population-size", "4000", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code, *flags], **pipes) as process:
        assert process.stderr.readline() == "fitting\n"
        process.send_signal(signal.SIGINT)
        result = json.loads(process.communicate(timeout=60)[0])
    assert (process.returncode, result["stop_reason"], result["nfev"]) == (130, "interrupted", 8000)


def test_heavy_libraries_load_only_on_use():
    code = "import sys, fastdbm.cli; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "numpy" in loaded
    assert not {"scipy", "sklearn", "matplotlib", "numba", "loky"} & set(loaded)
