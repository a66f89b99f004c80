"""`python3 -m benchmarks`, run as a user runs it."""

import json
import lzma
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
HEADER = "input\tsolver\tmeasure\tmedian_ms\terror\n"
MACHINE = {"gpu": "A GPU", "cpu": "a *CPU*", "threads": "16", "ceres": "2.1"}
SQUARE = """EDGE_SE2 0 1 1 0 1.5 1 0 0 1 0 1
EDGE_SE2 1 2 1 0.1 1.6 1 0 0 1 0 1
EDGE_SE2 2 3 1.1 0 1.5 1 0 0 1 0 1
EDGE_SE2 3 0 1 0 1.6 1 0 0 1 0 1
"""


def run(*arguments):
    command = [sys.executable, "-B", "-m", "benchmarks", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def table(page, name):
    return page.read_text().split(f"<!-- begin {name} -->\n")[1].split("<!-- end")[0]


def write_results(path, times):
    path.write_text(json.dumps({"machine": MACHINE, "times": times, "figures": []}))
    return path


@pytest.fixture
def page(tmp_path):
    return Path(shutil.copy(ROOT / "docs/performance.md", tmp_path))


def test_tables_replace_only_what_a_run_measured(tmp_path, page):
    before, old_table = page.read_text(), table(page, "applications")
    times = [["colmap", "ceres", "optimize", 8004], ["colmap", "occator", "optimize", 1000.5]]
    times += [["local", "ceres", "optimize", 1], ["local", "occator", "optimize", 0.5]]
    assert run("tables", write_results(tmp_path / "a.json", times), "--page", page).returncode == 0
    expected = """| Problem | Ceres, ms | `occator::Solve`, ms | Speed-up |
|---|--:|--:|--:|
| colmap | 8,000 | 1,000 | 8.00 |
| local | 1.00 | 0.500 | 2.00 |
| **Geometric mean** |  |  | **4.00** |

A GPU, 16 threads of a \\*CPU\\*; Ceres 2.1.
"""
    assert page.read_text() == before.replace(old_table, expected)


def test_a_failed_check_shows_and_leaves_no_mean(tmp_path, page):
    times = [[name, "ceres", "optimize", 2] for name in ("colmap", "local")]
    times += [["colmap", "occator", "optimize", None], ["local", "occator", "optimize", 1]]
    run("tables", write_results(tmp_path / "a.json", times), "--page", page)
    assert "| colmap | 2.00 | failed | failed |" in table(page, "applications")
    assert "mean" not in table(page, "applications")


def test_a_table_never_mixes_two_runs(tmp_path, page):
    peer = write_results(tmp_path / "a.json", [["colmap", "ceres", "optimize", 2]])
    ours = write_results(tmp_path / "b.json", [["colmap", "occator", "optimize", 1]])
    run("tables", peer, ours, "--page", page)
    assert "| colmap | 2.00 |\n" in table(page, "applications")


def test_the_page_has_the_markers_of_every_table(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.report.performance import TABLES

    assert all(table(ROOT / "docs/performance.md", name) for name in TABLES)


@pytest.mark.parametrize(
    ("new_times", "status", "message"),
    [
        (["10.4"], 0, "No time is more than 5% longer"),
        (["10.6"], 1, "a solve1: 10 to 10.6 ms, +6.0%"),
        (["12", "10.1", "13"], 0, "a 1.01"),
        (["9", "nan"], 1, "a solve1: no new time"),
        ([], 1, "a solve1: no new time"),
    ],
)
def test_compare_finds_times_that_grew_or_went_missing(tmp_path, new_times, status, message):
    same = "b\toccator\tsolve1\t1\t0\n"
    old, new = tmp_path / "old.tsv", tmp_path / "new.tsv"
    old.write_text(f"{HEADER}{same}a\toccator\tsolve1\t10\t0\na\tcudss\tsolve1\t10\t0\n")
    new.write_text(same + "".join(f"{HEADER}a\toccator\tsolve1\t{t}\t0\n" for t in new_times))
    result = run("compare", old, new)
    assert (result.returncode, message in result.stdout) == (status, True), result.stdout


def test_chart_keeps_names_as_text(tmp_path):
    times = [["a<b", "occator", "solve1", 1], ["a<b", "cudss", "solve1", 3]]
    run("chart", write_results(tmp_path / "a.json", times), tmp_path / "a.svg")
    assert "a&lt;b" in (tmp_path / "a.svg").read_text()


def test_a_file_that_holds_no_results_is_named(page):
    result = run("tables", ROOT / "README.md", "--page", page)
    assert (result.returncode, "README.md" in result.stderr) == (2, True)


def test_a_scene_is_the_same_in_any_number_of_chunks(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.suite import parallel, scenes

    scenes.write_photo_collection(tmp_path / "whole", 20, 100)
    monkeypatch.setattr(parallel, "LINES_PER_CHUNK", 7)
    scenes.write_photo_collection(tmp_path / "chunks", 20, 100)
    lines = (tmp_path / "chunks").read_text().splitlines()
    assert lines == (tmp_path / "whole").read_text().splitlines()
    assert len(lines) == 1 + int(lines[0].split()[2]) + 9 * 20 + 3 * 100


def test_generate_names_a_missing_source_and_writes_the_rest(tmp_path):
    (tmp_path / "mtx").mkdir()
    (tmp_path / "mtx/ex15.mtx.xz").write_bytes(lzma.compress(b"a matrix"))
    suite = tmp_path / "suite"
    result = run("generate", "--data", tmp_path, "--inputs", suite, "--only", "ex15,koala,power*")
    assert "mesh/koala.obj" in result.stderr
    assert sorted(os.listdir(suite)) == ["ex15.mtx", "power-law-40k.mtx"]
    assert (suite / "ex15.mtx").read_text() == "a matrix"


@pytest.mark.skipif("OCCATOR_PROGRAMS" not in os.environ, reason="OCCATOR_PROGRAMS is not set")
def test_measure_runs_the_programs_and_writes_the_tables(tmp_path, page):
    (tmp_path / "lattice-8000.g2o").write_text(SQUARE)
    result = run(
        *("measure", "arrays", "ceres", "ceres-cpu", "process", "--only", "lattice-8000"),
        *("--programs", os.environ["OCCATOR_PROGRAMS"], "--inputs", tmp_path, "--budget", 0),
        *("--results", tmp_path / "results.json", "--page", page),
    )
    assert result.returncode == 0, result.stderr
    for name, num_columns in {"arrays": 7, "ceres": 8, "costs": 5}.items():
        cells = table(page, name).splitlines()[2].strip("| ").split(" | ")
        assert cells[0] == "lattice-8000" and len(cells) >= num_columns and "failed" not in cells
    assert "| lattice-8000 | " in table(page, "process")
