"""Forks, exits, signals and imports. Each test is a program, so that a hang is only a timeout."""

import ast
import graphlib
import pathlib
import subprocess
import sys
import textwrap

import pytest

import occator

PRELUDE = """
import os, signal, sys, threading, time
import numpy as np, scipy.sparse as sp
import occator
from systems import endless_fit, endless_iteration, grid

A, b = grid(100), np.ones(100**2)
factor = occator.cholesky(A, "cpu", num_threads=2)

def repeat(call):
    def loop():
        while True:
            call()
    threading.Thread(target=loop, daemon=True).start()
    time.sleep(0.1)
"""

CALLS = [
    "factor.solve(b)",
    "factor.refactorize(A.data)",
    "occator.cholesky(A, 'cpu', num_threads=2)",
    "occator.cg(A, b, M=factor)",
    "endless_iteration()",
    "endless_iteration(callback=lambda *_: time.sleep(0.001))",
    "endless_fit()",
]


def run(program: str) -> str:
    result = subprocess.run(
        [sys.executable, "-c", PRELUDE + textwrap.dedent(program)],
        cwd=pathlib.Path(__file__).parent,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_a_child_solves_though_other_threads_were_busy_at_the_fork() -> None:
    output = run(f"""
        for call in {CALLS}:
            repeat(eval("lambda: " + call))
        for _ in range(4):
            if os.fork() == 0:
                signal.alarm(60)
                factors = factor, occator.cholesky(A, "cpu", num_threads=2)
                print(all(np.allclose(A @ each.solve(b), b) for each in factors), flush=True)
                os._exit(0)
            os.wait()
    """)
    assert output.split() == ["True"] * 4


@pytest.mark.parametrize("call", CALLS)
def test_exits_while_a_daemon_thread_works(call: str) -> None:
    # The last object takes a while to go, so the thread wants the GIL during finalization.
    run(f"""
        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.3)
        sys.slow = Slow()
        repeat(lambda: {call})
    """)


def test_an_exit_handler_can_wait_for_a_thread_that_solves() -> None:
    output = run("""
        import atexit, queue
        jobs = queue.Queue()
        repeat(lambda: (print(np.allclose(A @ factor.solve(jobs.get()), b)), jobs.task_done()))
        atexit.register(lambda: (jobs.put(b), jobs.join()))
    """)
    assert output == "True\n"


def test_ctrl_c_stops_each_iterative_call(device: str | int) -> None:
    output = run(f"""
        device = {device!r}
        signal.signal(signal.SIGINT, signal.default_int_handler)
        # This thread's own time, which a busy machine does not stretch.
        clock = time.pthread_getcpuclockid(threading.get_ident())
        def interrupt():
            global sent
            sent = time.clock_gettime(clock)
            os.kill(os.getpid(), signal.SIGINT)
        occator.cg(A, b, device=device)
        for call in (
            lambda: endless_iteration(device=device),
            lambda: endless_iteration(device=device, M="jacobi"),
            lambda: endless_iteration(M=occator.cholesky(sp.identity(200_000), device)),
            lambda: endless_fit(30_000 if device == "cpu" else 300_000, devices=device),
        ):
            threading.Timer(1, interrupt).start()
            try:
                call()
            except KeyboardInterrupt:
                print(time.clock_gettime(clock) - sent < 1)
    """)
    assert output.split() == ["True"] * 4


def test_ctrl_c_and_exit_stop_a_residual_function(torch: object) -> None:
    output = run("""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def problem_of(x, call):
            problem = occator.Problem()
            problem.add_residuals(lambda x: (call(), x.exp())[1], problem.add_parameters(x))
            return problem
        x, delay = np.ones(1), 0
        problem = problem_of(x, lambda: time.sleep(delay))
        problem.solve(max_iterations=0)
        delay = 0.1
        threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            problem.solve(gradient_tolerance=0)
        except KeyboardInterrupt:
            print(x[0])

        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(1.5)
        sys.slow, delay = Slow(), 1
        repeat(problem.solve)
    """)
    assert output == "1.0\n"


def test_imports_pytorch_only_when_asked() -> None:
    output = run("""
        occator.cg(A, factor @ b)
        endless_fit(max_iterations=1)
        print("torch" in sys.modules)
    """)
    assert output == "False\n"


def test_needs_no_openmp_that_could_clash_with_pytorchs() -> None:
    binary = pathlib.Path(occator._core.__file__).read_bytes()
    assert b"GOMP_parallel" not in binary
    assert b"OMP_5.0" not in binary


def test_the_modules_import_each_other_in_no_circle() -> None:
    paths = {path.stem: path for path in pathlib.Path(occator.__file__).parent.glob("*.py")}
    graph: dict[str, set[str]] = {name: set() for name in paths}
    for name, path in paths.items():
        tree = ast.parse(path.read_text())
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom):
                graph[name] |= {f"{node.module}.{alias.name}" for alias in node.names}
            elif isinstance(node, ast.Import):
                graph[name] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.Call) and "import_module" in ast.unparse(node.func):
                # A name that is computed may be any string of the module.
                source = node.args[0] if isinstance(node.args[0], ast.Constant) else tree
                constants = (each for each in ast.walk(source) if isinstance(each, ast.Constant))
                graph[name] |= {str(each.value) for each in constants}
        graph[name] = {full.split(".")[1] for full in graph[name] if full.startswith("occator.")}
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert order.index("_cholesky") < order.index("torch")
