"""What the suite holds. docs/benchmark.md names the source of each public file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Input:
    file: str
    # The public file that it is made from, in the data folder. None if it needs no data.
    source: str | None = None
    # For a problem: Ceres's fastest linear solver, as occator_benchmark's search finds it.
    linear_solver: str | None = None
    # The final cost that `to_cost` approaches: Ceres 2.1's, or on the photo collections that of
    # exact Levenberg-Marquardt steps. Without one, it is the cost at which Occator converges.
    reference_cost: float | None = None

    @property
    def name(self) -> str:
        return self.file.rpartition(".")[0]


_NORMAL = "SPARSE_NORMAL_CHOLESKY"

# Each list goes from small to large.
GRAPHS = [
    Input("parking-garage.g2o", "g2o/parking-garage.g2o", _NORMAL, 0.619483241),
    Input("sphere2500.g2o", "g2o/sphere2500.g2o", _NORMAL, 363.574880),
    Input("city10000.g2o", "g2o/city10000.g2o", _NORMAL, 255.992728),
    Input("torus3D.g2o", "g2o/torus3D.g2o", "SPARSE_SCHUR", 9986.19047),
    Input("lattice-8000.g2o", None, _NORMAL),
]
SCENES = [
    Input("ladybug-49.txt", "bal/problem-49-7776-pre.txt", "DENSE_SCHUR", 13344.32),
    Input("dubrovnik-16.txt", "bal/problem-16-22106-pre.txt", "SPARSE_SCHUR", 18033.90),
    Input("kitti-250.txt", "bal/kitti-250-34892.txt", "SPARSE_SCHUR", 13510),
    Input("landmark-400.txt", None, "DENSE_SCHUR", 34596.02),
    Input("aerial-1024.txt", None, "DENSE_SCHUR", 88062.31),
    Input("aerial-4096.txt", None, "SPARSE_SCHUR", 353942.2),
]
PHOTO_COLLECTIONS = [
    Input("photos-257.txt", reference_cost=41325.2),
    Input("photos-1778.txt", reference_cost=845327),
    Input("photos-13000.txt"),
]
PROBLEMS = GRAPHS + SCENES + PHOTO_COLLECTIONS

SYSTEMS = [
    Input("parking-garage.mtx", "g2o/parking-garage.g2o"),
    Input("kitti-250.mtx", "bal/kitti-250-34892.txt"),
    Input("ex15.mtx", "mtx/ex15.mtx"),
    Input("city10000.mtx", "g2o/city10000.g2o"),
    Input("bcsstk17.mtx", "mtx/bcsstk17.mtx"),
    Input("koala.mtx", "mesh/koala.obj"),
    Input("sphere2500.mtx", "g2o/sphere2500.g2o"),
    Input("torus3D.mtx", "g2o/torus3D.g2o"),
    Input("trajectory-50k.mtx"),
    Input("batch-2000.mtx"),
    Input("landmark-400.mtx"),
    Input("G2_circuit.mtx", "mtx/G2_circuit.mtx"),
    Input("apache1.mtx", "mtx/apache1.mtx"),
    Input("power-law-40k.mtx"),
    Input("aerial-1024.mtx"),
    Input("triangles-500k.mtx"),
    Input("lattice-8000.mtx"),
    Input("plate-500.mtx"),
    Input("grid-1000x1000.mtx"),
    Input("koala-x16.mtx", "mesh/koala.obj"),
    Input("grid-64x64x64.mtx"),
    Input("neighbours-300k.mtx"),
    Input("hexahedra-40.mtx"),
]

SUITE = {each.file: each for each in PROBLEMS + SYSTEMS}
