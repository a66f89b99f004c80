"""The benchmark's commands. docs/benchmark.md explains them."""

import argparse
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.report import results
from benchmarks.report.chart import chart
from benchmarks.report.compare import compare
from benchmarks.report.performance import TABLES
from benchmarks.report.table import update_page
from benchmarks.suite.catalog import SUITE, Input
from benchmarks.suite.groups import GROUPS
from benchmarks.suite.measure import Run, selects

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "performance.md"


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def write_inputs(inputs: list[Input], options: argparse.Namespace) -> None:
    # Only this step needs NumPy and SciPy.
    from benchmarks.suite.generate import generate

    if options.data and not options.data.is_dir():
        raise ValueError(f"--data: there is no folder {options.data}")
    start = time.perf_counter()
    for each in generate(inputs, options.data, options.inputs):
        note(f"{each.file} is left out: it needs {each.source} in the folder of --data")
    note(f"== inputs: {time.perf_counter() - start:.1f} s")


def write_page(page: Path, runs: list[results.Results]) -> None:
    text, written = update_page(page.read_text(encoding="utf-8"), TABLES, runs)
    results.replace_file(page, text)
    note(f"{page}: wrote {', '.join(written) or 'no table'}")
    if "solve" in written and page.resolve() == PAGE:
        run = next(run for run in reversed(runs) if TABLES["solve"].markdown(run))
        title = f"One solve on an {run.machine['gpu']}"
        results.replace_file(page.parent / "images/solve.svg", chart(run, "solve1", "cudss", title))


def generate_command(options: argparse.Namespace) -> bool:
    inputs = [each for each in SUITE.values() if selects(options.only, each.name)]
    if not inputs:
        raise ValueError(f"--only {options.only} matches no input")
    write_inputs(inputs, options)
    return True


def measure_command(options: argparse.Namespace) -> bool:
    if unknown := [name for name in options.groups if name not in GROUPS]:
        raise ValueError(f"no group is named {unknown[0]}; choose from {', '.join(GROUPS)}")
    programs = options.programs.absolute()
    run = Run(
        programs, options.inputs, options.only, options.budget, options.solvers, options.measures
    )
    found = results.Results(run.describe_machine())
    names = options.groups or list(GROUPS)
    for name in names[:]:
        if GROUPS[name].needs_gpu and "gpu" not in found.machine:
            note(f"{name} is left out: it needs a GPU")
            names.remove(name)
    write_inputs([each for name in names for each in run.files_of(name)], options)

    options.results.parent.mkdir(parents=True, exist_ok=True)
    passed = True
    for name in names:
        start = time.perf_counter()
        passed = run.measure(name, found) and passed
        if found.times or found.figures:
            found.save(options.results)
        note(f"== {name}: {time.perf_counter() - start:.1f} s")
    if not found.times and not found.figures:
        raise ValueError("nothing was measured")
    if options.page:
        write_page(options.page, [found])
    return passed


def tables_command(options: argparse.Namespace) -> bool:
    write_page(options.page, [results.load(path) for path in options.results])
    return True


def compare_command(options: argparse.Namespace) -> bool:
    old, new = results.load(options.old), results.load(options.new)
    report, passed = compare(old, new, options.tolerance)
    print(report)
    return passed


def chart_command(options: argparse.Namespace) -> bool:
    title = options.title or options.measure
    drawing = chart(results.load(options.results), options.measure, options.peer, title)
    results.replace_file(options.output, drawing)
    return True


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python3 -m benchmarks", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    suite = argparse.ArgumentParser(add_help=False)
    add = suite.add_argument
    add("--data", type=Path, help="the folder of the public files")
    add("--inputs", type=Path, default=ROOT / "build/suite", help="the folder of the suite's files")
    add("--only", default="*", help="patterns for the inputs' names, such as 'aerial*,-*4096'")

    command = commands.add_parser("generate", parents=[suite], help="write the suite's files")
    command.set_defaults(run=generate_command)

    command = commands.add_parser(
        "measure", parents=[suite], help="generate, and run the benchmark"
    )
    command.set_defaults(run=measure_command)
    add = command.add_argument
    add("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)}; by default all")
    add("--programs", type=Path, default=ROOT / "build/bin", help="the folder of occator_benchmark")
    add("--results", type=Path, default=ROOT / "build/results.json", help="the file to write")
    add("--page", type=Path, help="a page whose tables to write")
    add("--budget", type=float, default=0.1, help="seconds to repeat each measure")
    add("--solvers", help="in place of each group's own")
    add("--measures", help="in place of each group's own")

    command = commands.add_parser("tables", help="write the tables of docs/performance.md")
    command.set_defaults(run=tables_command)
    command.add_argument("results", nargs="+", type=Path, help="what `measure` wrote")
    command.add_argument("--page", type=Path, default=PAGE)

    command = commands.add_parser("compare", help="check that no time of Occator's has grown")
    command.set_defaults(run=compare_command)
    command.add_argument("old", type=Path, help="JSON, or what occator_benchmark printed")
    command.add_argument("new", type=Path)
    command.add_argument("--tolerance", type=float, default=0.05, help="by default, 0.05")

    command = commands.add_parser("chart", help="draw one measure's speed-ups")
    command.set_defaults(run=chart_command)
    add = command.add_argument
    add("results", type=Path, help="JSON, or what occator_benchmark printed")
    add("output", type=Path, help="the SVG file to write")
    add("--measure", default="solve1", help="by default, solve1")
    add("--peer", choices=results.SOLVER_NAMES, default="cudss", help="by default, cudss")
    add("--title", help="by default, the measure")
    return parser


def main() -> int:
    options = make_parser().parse_args()
    try:
        return 0 if options.run(options) else 1
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        note(f"benchmarks: {error}")
        return 2


if __name__ == "__main__":
    sys.exit(main())
