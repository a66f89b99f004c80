"""The programs of the manual."""

import pathlib
import re
from typing import Any

import numpy as np

import occator
from scenes import random_scene

ROOT = pathlib.Path(__file__).parents[2]


def run_program(page: str, number: int = 0, **variables: Any) -> dict[str, Any]:
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    exec(re.findall(r"```python\n(.*?)```", text, re.DOTALL)[number], variables)
    return variables


def test_the_page_on_python_solves_its_systems() -> None:
    found = run_program("python.md")
    np.testing.assert_allclose(found["A"] @ found["x"], found["b"])
    np.testing.assert_allclose(found["nearby"] @ found["y"], found["b"], atol=1e-6)


def test_the_page_on_python_samples_and_marginalizes() -> None:
    found = run_program("python.md", 1, **run_program("python.md"))
    inverse = np.linalg.inv(found["marginal"])
    np.testing.assert_allclose(inverse.diagonal(), found["variances"][[0, 99]])
    sample, white = found["sample"], found["white"]
    np.testing.assert_allclose(sample @ found["A"] @ sample, white @ white)


def test_the_page_on_batches_solves_its_systems() -> None:
    found = run_program("batches.md")
    np.testing.assert_allclose(found["matrices"][7] @ found["x"][7], found["b"][7])


def test_the_page_on_storing_loads_its_factor() -> None:
    np.testing.assert_allclose(run_program("python-storing.md")["x"], [1, 2])


def test_the_page_on_cholespy_solves_its_system() -> None:
    np.testing.assert_allclose(run_program("from-cholespy.md")["x"], [1, 2], rtol=1e-6)


def test_the_page_on_least_squares_closes_its_loop() -> None:
    poses = run_program("python-least-squares.md")["poses"]
    np.testing.assert_allclose(poses[:, :2], [[0, 0], [1, 0], [1, 1], [0, 1]], atol=1e-6)


def test_the_page_on_least_squares_leaves_out_an_outlier() -> None:
    scene = random_scene()
    scene.pixels[7] += 40
    names = "camera_values", "point_values", "camera_indices", "point_indices", "pixels"
    given: Any = dict(zip(names, scene.arrays(), strict=True), np=np, occator=occator)
    surveyed = scene.points[:3].copy()
    run_program("python-least-squares.md", 1, control_indices=range(3), surveyed=surveyed, **given)
    assert np.flatnonzero(abs(scene.residuals()).max(1) > 2).tolist() == [7]
    np.testing.assert_allclose(scene.points[:3], surveyed, atol=0.05)


def test_the_page_on_least_squares_fits_its_curve(torch: Any) -> None:
    curve = run_program("python-least-squares.md", 2)["curve"]
    np.testing.assert_allclose(curve, [2.5, 1.3, 0.5], rtol=1e-6)
