"""The program with which each page of the manual starts."""

import pathlib
import re
from typing import Any

import numpy as np

ROOT = pathlib.Path(__file__).parents[2]


def run_first_program(page: str) -> dict[str, Any]:
    variables: dict[str, Any] = {}
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    exec(re.findall(r"```python\n(.*?)```", text, re.DOTALL)[0], variables)
    return variables


def test_the_page_on_python_solves_its_systems() -> None:
    found = run_first_program("python.md")
    np.testing.assert_allclose(found["A"] @ found["x"], found["b"])
    np.testing.assert_allclose(found["nearby"] @ found["y"], found["b"], atol=1e-6)


def test_the_page_on_cholespy_solves_its_system() -> None:
    np.testing.assert_allclose(run_first_program("from-cholespy.md")["x"], [1, 2], rtol=1e-6)
