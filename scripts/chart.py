#!/usr/bin/env python3
"""Draws, as SVG, how many times faster Occator is than a peer on each of the benchmark's inputs."""

import argparse
import csv
import math
import statistics
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path

PEERS = {"cudss": "cuDSS", "cusparse": "cuSPARSE", "cholmod": "CHOLMOD", "ceres": "Ceres"}
WIDTH = 760
BARS_LEFT = 150
BARS_WIDTH = 370
TIMES_RIGHT = (WIDTH - 105, WIDTH - 15)
TOP = 64
ROW = 22
GREY = "#57606a"


@dataclass(frozen=True)
class Race:
    name: str
    occator_ms: float
    peer_ms: float

    @property
    def speed_up(self) -> float:
        return self.peer_ms / self.occator_ms


def read_races(path: Path, measure: str, peer: str) -> list[Race]:
    """The inputs that both solvers ran, with the largest speed-up first."""
    times: dict[str, dict[str, float]] = {"occator": {}, peer: {}}
    with path.open(encoding="utf-8", newline="") as file:
        table = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE, restval="")
        if not {"input", "solver", "measure", "median_ms"} <= set(table.fieldnames or ()):
            raise ValueError("this is not the benchmark's table of times")
        for row in table:
            if row["measure"] == measure and row["solver"] in times:
                times[row["solver"]][row["input"]] = float(row["median_ms"])
    races = [
        Race(name, time, times[peer][name])
        for name, time in times["occator"].items()
        if name in times[peer]
    ]
    if not races:
        raise ValueError(f"no input has {measure} from both occator and {peer}")
    for race in races:
        if not (0 < race.occator_ms < math.inf and 0 < race.peer_ms < math.inf):
            raise ValueError(f"{race.name} has no time: a result failed its check")
    return sorted(races, key=lambda race: -race.speed_up)


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def three_digits(value: float) -> str:
    return f"{value:.{max(0, 2 - math.floor(math.log10(value)))}f}"


def draw(races: list[Race], peer: str, title: str) -> str:
    bottom = TOP + ROW * len(races)
    scale = BARS_WIDTH / max(1.0, races[0].speed_up)
    mean = statistics.geometric_mean(race.speed_up for race in races)
    right = 'text-anchor="end"'
    quiet = f'fill="{GREY}"'
    parts = [
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 30}" '
            f'viewBox="0 0 {WIDTH} {bottom + 30}" font-family="sans-serif" font-size="13" '
            'fill="#24292f">'
        ),
        '<rect width="100%" height="100%" fill="white"/>',
        text(15, 26, title, 'font-size="16" font-weight="bold"'),
        text(15, TOP - 12, f"Speed-up over {peer}; the geometric mean is {mean:.1f}", quiet),
        text(TIMES_RIGHT[0], TOP - 12, "Occator, ms", f"{right} {quiet}"),
        text(TIMES_RIGHT[1], TOP - 12, f"{peer}, ms", f"{right} {quiet}"),
    ]
    parity = BARS_LEFT + scale
    for index, race in enumerate(races):
        top = TOP + ROW * index
        length = scale * race.speed_up
        parts += [
            text(BARS_LEFT - 8, top + 15, race.name, right),
            (
                f'<rect x="{BARS_LEFT}" y="{top + 3}" width="{length:.1f}" height="{ROW - 6}" '
                'fill="#1f5fa8"/>'
            ),
            text(max(BARS_LEFT + length, parity) + 6, top + 15, f"{race.speed_up:.1f}"),
            text(TIMES_RIGHT[0], top + 15, three_digits(race.occator_ms), right),
            text(TIMES_RIGHT[1], top + 15, three_digits(race.peer_ms), right),
        ]
    parts += [
        f'<path d="M{parity:.1f} {TOP}V{bottom + 4}" stroke="#e08214" stroke-width="2"/>',
        text(parity, bottom + 19, f"{peer} = 1", f'text-anchor="middle" {quiet}'),
        "</svg>",
    ]
    return "\n".join(parts) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("times", type=Path, help="what occator_benchmark printed")
    parser.add_argument("output", type=Path, help="the SVG file to write")
    parser.add_argument("--measure", default="solve1", help="by default, solve1")
    parser.add_argument("--peer", choices=PEERS, default="cudss", help="by default, cudss")
    parser.add_argument("--title", help="by default, the measure")
    arguments = parser.parse_args()
    try:
        races = read_races(arguments.times, arguments.measure, arguments.peer)
        chart = draw(races, PEERS[arguments.peer], arguments.title or arguments.measure)
        arguments.output.write_text(chart, encoding="utf-8")
    except (OSError, ValueError) as error:
        sys.exit(f"cannot chart {arguments.times}: {error}")


if __name__ == "__main__":
    main()
