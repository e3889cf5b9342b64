"""Blends, constraints and candidates on the command line."""

import csv
import json
import sys
from decimal import Decimal
from pathlib import Path

from typer.testing import CliRunner

from fastdbm.cli import app

RULES = Path(__file__).parents[1] / "samples" / "rules.toml"
PARTS = "blend.oil", "blend.water", "blend.wax"


def run(*words):
    return CliRunner().invoke(app, [*map(str, words)])


def rows_in(path):
    return [*csv.DictReader(path.read_text().splitlines())]


def test_suggested_rows_are_short_and_keep_the_rules_as_printed(tmp_path):
    path = tmp_path / "runs.csv"
    for _ in range(3):
        flags = "--maximize", "yield", "-n", 5, "--append", "--seed", 0
        assert "outside" not in run("suggest", path, "--space", RULES, *flags).output
        rows = rows_in(path)
        for row in rows:  # the best lies on the second rule
            row["yield"] = float(row["time (h)"]) * 3.3 + float(row["blend.oil"]) / 7
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    assert len(rows) == 15 and 19 < max(row["yield"] for row in rows) <= 20
    assert {sum(Decimal(row[part]) for part in PARTS) for row in rows} == {100}
    assert max(len(row[name]) for row in rows for name in (*PARTS, "time (h)")) <= 7


def test_the_solver_of_constraints_prints_nothing_among_the_rows(tmp_path, capfd):
    (space := tmp_path / "space.toml").write_text("""
a = { real = [0, 10] }
b = { real = [0, 100] }
n = { integers = [0, 499] }
m = { integers = [0, 199] }
[[constraint]]
rule = "123457 * a + 10000 * n - 10000 * m == 3.3"
[[constraint]]
rule = "b + m + a == 2"
""")
    words = "suggest", tmp_path / "runs.csv", "--space", space, "--maximize", "y"
    app([*map(str, words)], standalone_mode=False)
    assert capfd.readouterr().out.splitlines()[0] == "a,b,n,m,y"


def test_a_bad_cell_of_a_part_is_refused_with_its_line(tmp_path):
    header = f"heat,batch,time (h),coat,{','.join(PARTS)},yield"
    (path := tmp_path / "runs.csv").write_text(
        f"{header}\n50,8,2,no,,90,10,1\n50,8,2,no,some,100,0,2\n"
    )
    result = run("suggest", path, "--space", RULES, "--maximize", "yield")
    assert result.exit_code == 2 and "line 3: blend.oil is 'some'" in result.output


def test_a_command_gets_a_blend_whole_or_by_part(tmp_path):
    (script := tmp_path / "log.py").write_text(
        "import json, sys\n"
        "open(sys.argv[1], 'w').write(json.dumps([sys.argv[2:], json.load(sys.stdin)]))\nprint(1)"
    )
    program = " ".join(f'"{word}"' for word in (sys.executable, script, tmp_path / "log"))
    flags = "--sense", "max", "--max-evaluations", 1
    command = program + " {blend.wax} {blend} --mix={blend}"
    assert run("solve", "--space", RULES, "--command", command, *flags).exit_code == 0
    words, params = json.loads((tmp_path / "log").read_text())
    pairs = [f"{part}={amount}" for part, amount in params["blend"].items()]
    assert words == [str(params["blend"]["wax"]), *pairs, f"--mix={','.join(pairs)}"]


def test_candidates_stand_in_for_a_space(tmp_path):
    stock, path = tmp_path / "stock.csv", tmp_path / "runs.csv"
    stock.write_text("metal,heat,yield\nNi,300,\nNi,450.5,\nCo,450.5,\n")
    path.write_text("metal,heat,yield\nNi,300,4\n")
    flags = "--candidates", stock, "--maximize", "yield"
    assert "only 2 untried points" in run("suggest", path, *flags, "-n", 5, "--append").output
    assert {(row["metal"], row["heat"]) for row in rows_in(path)[1:]} == {
        ("Ni", "450.5"),
        ("Co", "450.5"),
    }
    assert "metal=Ni heat=300" in run("show", path, *flags).output
    assert "not both" in run("suggest", path, *flags, "--space", RULES).output
