"""Writes the files of the suite. The same name always gives the same file."""

import bz2
import gzip
import lzma
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import scipy.io
import scipy.sparse as sp

from benchmarks.suite import models, scenes, systems
from benchmarks.suite.catalog import PROBLEMS, SUITE, Input
from benchmarks.suite.parallel import num_cores

# These are given the path to write.
GENERATED_PROBLEMS: dict[str, Callable[[Path], None]] = {
    "aerial-1024": lambda path: scenes.write_aerial_survey(path, 32),
    "aerial-4096": lambda path: scenes.write_aerial_survey(path, 64),
    "landmark-400": lambda path: scenes.write_landmark(path, 400),
    "lattice-8000": lambda path: scenes.write_lattice_walk(path, 20),
    "photos-257": lambda path: scenes.write_photo_collection(path, 257, 65_000),
    "photos-1778": lambda path: scenes.write_photo_collection(path, 1778, 1_000_000),
    "photos-13000": lambda path: scenes.write_photo_collection(path, 13_000, 5_900_000),
}
GENERATED_SYSTEMS: dict[str, Callable[[], sp.spmatrix]] = {
    "batch-2000": lambda: models.separate_grids(2000),
    "grid-1000x1000": lambda: systems.grid_laplacian(1000, 1000),
    "grid-64x64x64": lambda: systems.grid_laplacian(64, 64, 64),
    "hexahedra-40": lambda: models.hexahedra(40),
    "neighbours-300k": lambda: models.neighbours(300_000),
    "plate-500": lambda: models.plate(500),
    "power-law-40k": lambda: models.power_law(40_000),
    "trajectory-50k": lambda: models.trajectory(50_000),
    "triangles-500k": lambda: models.triangles(500_000),
}
MESH_SUBDIVISIONS = {"koala": 0, "koala-x16": 2}

DECOMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    "": bytes,
    ".xz": lzma.decompress,
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
}


def generate(inputs: list[Input], data: Path | None, folder: Path) -> list[Input]:
    """Writes those that the folder lacks, in parallel. Returns those whose source is missing."""
    folder.mkdir(parents=True, exist_ok=True)
    absent = [each for each in SUITE.values() if each in inputs]
    absent = [each for each in absent if not (folder / each.file).exists()]
    sources = {each: _find_source(each, data) for each in absent}
    lacking = [each for each in absent if each.source and not sources[each]]
    # The slowest start first: the largest problems, and then the largest systems.
    jobs = [each for each in reversed(absent) if each not in lacking]
    jobs.sort(key=lambda each: not each.name.startswith(("photos", "aerial")))
    with ProcessPoolExecutor(num_cores()) as pool:
        for job in [pool.submit(_write, each, sources[each], folder) for each in jobs]:
            job.result()
    return lacking


def _find_source(wanted: Input, data: Path | None) -> Path | None:
    if wanted.source is None or data is None:
        return None
    paths = (data / (wanted.source + suffix) for suffix in DECOMPRESSORS)
    return next((path for path in paths if path.is_file()), None)


def _write(wanted: Input, source: Path | None, folder: Path) -> None:
    """A file gets its name once it is whole, so an interrupted run leaves none in part."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        path = Path(scratch, wanted.file)
        problem = next((each for each in PROBLEMS if each.name == wanted.name), None)
        original = Path(scratch, problem.file if problem else Path(wanted.source or "").name)
        if source:
            original.write_bytes(DECOMPRESSORS.get(source.suffix, bytes)(source.read_bytes()))
        elif problem:
            GENERATED_PROBLEMS[problem.name](original)
        if original != path:
            lower = sp.tril(_system(wanted.name, original))
            scipy.io.mmwrite(path, lower, symmetry="symmetric", precision=17)
        path.replace(folder / wanted.file)


def _system(name: str, original: Path) -> sp.spmatrix:
    """A system that has the name of a problem is that of its first step."""
    if name in GENERATED_SYSTEMS:
        return GENERATED_SYSTEMS[name]()
    if name in MESH_SUBDIVISIONS:
        return systems.mesh_system(original, MESH_SUBDIVISIONS[name])
    if original.suffix == ".g2o":
        return systems.pose_graph_system(original)
    return systems.reduced_camera_system(original)
