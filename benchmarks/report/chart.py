"""Draws, as SVG, how many times faster Occator is than a peer on each of the benchmark's inputs."""

import math
import statistics
from dataclasses import dataclass
from html import escape

from benchmarks.report.results import SOLVER_NAMES, Results

WIDTH = 760
BARS_LEFT = 150
BARS_WIDTH = 370
TIMES_RIGHT = (WIDTH - 105, WIDTH - 15)
TOP = 64
ROW = 22
GREY = "#57606a"


@dataclass(frozen=True)
class Bar:
    name: str
    occator_ms: float
    peer_ms: float

    @property
    def speed_up(self) -> float:
        return self.peer_ms / self.occator_ms


def chart(results: Results, measure: str, peer: str, title: str) -> str:
    """The inputs that both solvers ran, with the largest speed-up first."""
    bars = []
    for name in results.inputs():
        ours, theirs = (results.get(name, solver, measure) for solver in ("occator", peer))
        if ours is None or theirs is None:
            continue
        if math.isnan(ours + theirs):
            raise ValueError(f"{name} has no time: a result failed its check")
        bars.append(Bar(name, ours, theirs))
    if not bars:
        raise ValueError(f"no input has {measure} from both occator and {peer}")
    return draw(sorted(bars, key=lambda bar: -bar.speed_up), SOLVER_NAMES[peer], title)


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def three_digits(value: float) -> str:
    return f"{value:.{max(0, 2 - math.floor(math.log10(value)))}f}"


def draw(bars: list[Bar], peer: str, title: str) -> str:
    bottom = TOP + ROW * len(bars)
    scale = BARS_WIDTH / max(1.0, bars[0].speed_up)
    mean = statistics.geometric_mean(bar.speed_up for bar in bars)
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
    for index, bar in enumerate(bars):
        top = TOP + ROW * index
        length = scale * bar.speed_up
        parts += [
            text(BARS_LEFT - 8, top + 15, bar.name, right),
            (
                f'<rect x="{BARS_LEFT}" y="{top + 3}" width="{length:.1f}" height="{ROW - 6}" '
                'fill="#1f5fa8"/>'
            ),
            text(max(BARS_LEFT + length, parity) + 6, top + 15, f"{bar.speed_up:.1f}"),
            text(TIMES_RIGHT[0], top + 15, three_digits(bar.occator_ms), right),
            text(TIMES_RIGHT[1], top + 15, three_digits(bar.peer_ms), right),
        ]
    parts += [
        f'<path d="M{parity:.1f} {TOP}V{bottom + 4}" stroke="#e08214" stroke-width="2"/>',
        text(parity, bottom + 19, f"{peer} = 1", f'text-anchor="middle" {quiet}'),
        "</svg>",
    ]
    return "\n".join(parts) + "\n"
