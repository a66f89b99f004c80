#include "internal/io/plot.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <iomanip>
#include <set>
#include <string_view>
#include <utility>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/io/file.h"

namespace occator::internal {
namespace {

// Coordinates are whole numbers, two to a pixel. Each of the three panels is a square.
constexpr int kPanel = 640;
constexpr int kMargin = 30;
constexpr int kTop = 70;
constexpr int kBottom = 80;
constexpr int kCostLabelWidth = 90;

constexpr std::string_view kBlue = "#1f5fa8";
constexpr std::string_view kOrange = "#e08214";
constexpr std::string_view kGreen = "#1a9850";
constexpr std::string_view kGrey = "#8c959f";
constexpr std::string_view kFaint = "#d8dee4";

using Spot = std::array<int, 2>;

std::string Text(const Spot& at, std::string_view text, std::string_view anchor = "start",
                 std::string_view attributes = "") {
  return Concat("<text x='", at[0], "' y='", at[1], "' text-anchor='", anchor, "'", attributes, ">",
                text, "</text>\n");
}

std::string Digits(double value, int digits) { return Concat(std::setprecision(digits), value); }

// The largest of 1, 2 and 5 times a power of ten that is at most `limit`.
double RoundStep(double limit) {
  const double power = std::pow(10, std::floor(std::log10(limit)));
  return power * (limit >= 5 * power ? 5 : limit >= 2 * power ? 2 : 1);
}

// Lines and dots of one style, each drawn once.
class Strokes {
 public:
  void Line(const Spot& from, const Spot& to) {
    if (!drawn_.insert(std::minmax(from, to)).second) return;
    if (data_.empty() || from != pen_) Move('m', from);
    Move('l', to);
  }
  void Dot(const Spot& at) { Line(at, at); }

  std::string Svg(std::string_view colour, int width) const {
    if (data_.empty()) return "";
    return Concat("<path fill='none' stroke='", colour, "' stroke-width='", width, "' d='", data_,
                  "'/>\n");
  }

 private:
  void Move(char command, const Spot& to) {
    data_ += command + std::to_string(to[0] - pen_[0]) + ' ' + std::to_string(to[1] - pen_[1]);
    pen_ = to;
  }

  std::set<std::pair<Spot, Spot>> drawn_;
  std::string data_;
  Spot pen_ = {};
};

struct Range {
  // Halving first avoids an overflow.
  double middle() const { return low / 2 + high / 2; }
  double radius() const { return high / 2 - low / 2; }

  double low = 0;
  double high = 0;
};

// A range that contains every pose, and all but the outermost points: a reconstruction puts a few
// of those very far away.
Range RangeOf(const Geometry& geometry, int axis) {
  constexpr double kOutlyingFraction = 0.02;
  std::vector<double> values;
  for (const Geometry::Position& point : geometry.points) values.push_back(point[axis]);
  std::sort(values.begin(), values.end());
  const auto num_outlying = static_cast<int64_t>(kOutlyingFraction * SizeOf(values));
  values = std::vector(values.begin() + num_outlying, values.end() - num_outlying);
  for (const Geometry::Position& pose : geometry.poses) values.push_back(pose[axis]);
  if (values.empty()) return {};
  const auto [low, high] = std::minmax_element(values.begin(), values.end());
  return {*low, *high};
}

// The two axes along which the geometry is widest. A tie goes to x and y.
std::array<int, 2> WidestAxes(const Geometry& geometry) {
  const double x = RangeOf(geometry, 0).radius();
  const double y = RangeOf(geometry, 1).radius();
  const double z = RangeOf(geometry, 2).radius();
  if (z <= std::min(x, y)) return {0, 1};
  return {y <= x ? 0 : 1, 2};
}

// Fits a geometry into a panel, with one scale for both axes.
class View {
 public:
  View(const Geometry& geometry, const std::array<int, 2>& axes)
      : axes_(axes), ranges_{RangeOf(geometry, axes[0]), RangeOf(geometry, axes[1])} {
    const double radius = std::max(ranges_[0].radius(), ranges_[1].radius());
    unit_ = (radius > 1e-300 ? radius : 1) / (0.46 * kPanel);
  }

  // The length that one step of the picture's coordinates stands for.
  double unit() const { return unit_; }

  bool Shows(const Geometry::Position& position) const {
    return std::abs(Offset(position, 0)) < kPanel / 2.0 &&
           std::abs(Offset(position, 1)) < kPanel / 2.0;
  }
  // On a lattice of that spacing, where nearby marks fall together.
  Spot Place(const Geometry::Position& position, int spacing) const {
    const auto snap = [&](double at) {
      return spacing * static_cast<int>(std::lround(at / spacing));
    };
    return {kPanel / 2 + snap(Offset(position, 0)), kPanel / 2 - snap(Offset(position, 1))};
  }

 private:
  double Offset(const Geometry::Position& position, int i) const {
    return (position[axes_[i]] - ranges_[i].middle()) / unit_;
  }

  std::array<int, 2> axes_;
  std::array<Range, 2> ranges_;
  double unit_;
};

std::string Marks(const Geometry& geometry, const View& view) {
  constexpr int64_t kMostClosures = 20000;
  Strokes points;
  for (const Geometry::Position& point : geometry.points) {
    if (view.Shows(point)) points.Dot(view.Place(point, 2));
  }
  Strokes cameras;
  if (geometry.edges.empty()) {
    for (const Geometry::Position& pose : geometry.poses) cameras.Dot(view.Place(pose, 2));
  }
  Strokes trajectory;
  Strokes closures;
  const auto is_closure = [](const auto& edge) { return std::abs(edge[0] - edge[1]) > 1; };
  const int64_t stride =
      1 + std::count_if(geometry.edges.begin(), geometry.edges.end(), is_closure) / kMostClosures;
  int64_t num_closures = 0;
  for (const auto& edge : geometry.edges) {
    if (is_closure(edge) && num_closures++ % stride != 0) continue;
    (is_closure(edge) ? closures : trajectory)
        .Line(view.Place(geometry.poses[edge[0]], 1), view.Place(geometry.poses[edge[1]], 1));
  }
  return points.Svg(kGrey, geometry.points.size() > 2000 ? 2 : 4) +
         closures.Svg(kOrange, num_closures > 1000 ? 1 : 2) + trajectory.Svg(kBlue, 2) +
         cameras.Svg(kBlue, geometry.poses.size() > 1000 ? 4 : 8);
}

// Each holds 95% of its Gaussian. The nested picture clips them to the panel.
std::string ConfidenceEllipses(const Geometry& geometry, const View& view) {
  constexpr int64_t kMostEllipses = 200;
  // The root of that quantile of χ² with two degrees of freedom.
  const double deviations = std::sqrt(-2 * std::log(0.05));
  const auto radius = [&](double variance) {
    const double length = deviations * std::sqrt(std::max(variance, 0.0)) / view.unit();
    return Digits(std::clamp(length, 0.01, 1e5), 4);
  };
  std::string shapes;
  const int64_t count = SizeOf(geometry.ellipses);
  for (int64_t i = 0; i < count; i += DivideUp(count, kMostEllipses)) {
    const auto& [centre, xx, xy, yy] = geometry.ellipses[i];
    if (!view.Shows(centre)) continue;
    const double mean = xx / 2 + yy / 2;
    const double spread = std::hypot(xx / 2 - yy / 2, xy);
    // The picture's y points down.
    const double degrees = -std::atan2(xy, xx / 2 - yy / 2) * 90 / M_PI;
    const Spot at = view.Place(centre, 1);
    shapes += Concat("<ellipse cx='", at[0], "' cy='", at[1], "' rx='", radius(mean + spread),
                     "' ry='", radius(mean - spread), "' transform='rotate(", Digits(degrees, 4),
                     " ", at[0], " ", at[1], ")'/>\n");
  }
  if (shapes.empty()) return "";
  return Concat("<svg width='", kPanel, "' height='", kPanel, "' fill='none' stroke='", kGreen,
                "' stroke-width='", count > 50 ? "1' stroke-opacity='0.6" : "2", "'>\n", shapes,
                "</svg>\n");
}

std::string Legend(const Geometry& geometry) {
  const auto entry = [](std::string_view colour, std::string_view name) {
    return Concat(" <tspan dx='14' fill='", colour, "'>", name, "</tspan>");
  };
  std::string legend = geometry.edges.empty()
                           ? entry(kBlue, "poses")
                           : entry(kBlue, "trajectory") + entry(kOrange, "loop closures");
  if (!geometry.points.empty()) legend += entry(kGrey, "points");
  return legend;
}

std::string Map(const Geometry& geometry, const std::array<int, 2>& axes, std::string_view note) {
  const View view(geometry, axes);
  const double length = RoundStep(view.unit() * (kPanel / 5.0));
  const int bar_end = kPanel - kMargin;
  const int bar_start = bar_end - static_cast<int>(std::lround(length / view.unit()));
  Strokes bar;
  bar.Line({bar_start, kPanel + 26}, {bar_end, kPanel + 26});
  return ConfidenceEllipses(geometry, view) + Marks(geometry, view) + bar.Svg(kGrey, 4) +
         Text({bar_start - 12, kPanel + 34}, Digits(length, 6), "end") +
         Text({0, kPanel + 34}, note);
}

// The scale is logarithmic. A cost of 0 lies at its foot.
std::string CostChart(const std::vector<double>& costs) {
  Range decades = {INFINITY, -INFINITY};
  for (const double cost : costs) {
    if (cost <= 0) continue;
    decades = {std::min(decades.low, std::floor(std::log10(cost))),
               std::max(decades.high, std::floor(std::log10(cost)) + 1)};
  }
  if (decades.low > decades.high) decades = {0, 1};
  const double last = std::max<double>(1, SizeOf(costs) - 1);
  const auto place = [&](double iteration, double decade) -> Spot {
    const double height = std::max(0.0, (decade - decades.low) / (decades.high - decades.low));
    return {static_cast<int>(std::lround(kPanel * iteration / last)),
            static_cast<int>(std::lround(kPanel * (1 - height)))};
  };

  std::string labels = Text({kPanel / 2, kPanel + 66}, "iteration", "middle");
  Strokes grid;
  const int decade_step = static_cast<int>(std::ceil((decades.high - decades.low) / 8));
  for (int decade = static_cast<int>(decades.low); decade <= decades.high; decade += decade_step) {
    const Spot start = place(0, decade);
    grid.Line(start, place(last, decade));
    labels += Text({-12, start[1] + 8}, Concat("1e", decade), "end");
  }
  const auto iteration_step = static_cast<int64_t>(RoundStep(std::max(1.0, last / 3)));
  for (int64_t iteration = 0; iteration <= last; iteration += iteration_step) {
    labels += Text({place(iteration, 0)[0], kPanel + 34}, Concat(iteration), "middle");
  }
  Strokes curve;
  Strokes dots;
  for (int64_t i = 0; i < SizeOf(costs); ++i) {
    const Spot spot = place(i, std::log10(costs[i]));
    if (i > 0) curve.Line(place(i - 1, std::log10(costs[i - 1])), spot);
    if (last <= 50) dots.Dot(spot);
  }
  return grid.Svg(kFaint, 2) + curve.Svg(kBlue, 4) + dots.Svg(kBlue, 10) + labels;
}

std::string Panel(int left, const std::string& title, const std::string& contents) {
  return Concat("<g transform='translate(", left, " ", kTop, ")'>\n",
                Text({0, -22}, title, "start", " font-size='28' font-weight='bold'"),
                "<rect width='", kPanel, "' height='", kPanel, "' fill='none' stroke='", kFaint,
                "' stroke-width='2'/>\n", contents, "</g>\n");
}

}  // namespace

void WritePlot(const Geometry& before, const Geometry& after, const std::vector<double>& costs,
               const std::string& path) {
  constexpr int kWidth = 3 * kPanel + 4 * kMargin + kCostLabelWidth;
  constexpr int kHeight = kTop + kPanel + kBottom;
  const std::array<int, 2> axes = WidestAxes(after);
  std::string directions = Concat("xyz"[axes[0]], " right, ", "xyz"[axes[1]], " up");
  if (!after.ellipses.empty())
    directions += Concat(" <tspan dx='14' fill='", kGreen, "'>95% ellipses</tspan>");
  OutputFile file(path);
  file.Write(Concat("<svg xmlns='http://www.w3.org/2000/svg' width='", kWidth / 2, "' height='",
                    kHeight / 2, "' viewBox='0 0 ", kWidth, " ", kHeight,
                    "' font-family='sans-serif' font-size='24' fill='#24292f' "
                    "stroke-linecap='round' stroke-linejoin='round'>\n"
                    "<rect width='100%' height='100%' fill='white'/>\n"));
  file.Write(Panel(kMargin, "Before: cost " + Digits(costs.front(), 6),
                   Map(before, axes, Legend(before))));
  file.Write(Panel(2 * kMargin + kPanel, "After: cost " + Digits(costs.back(), 6),
                   Map(after, axes, directions)));
  file.Write(Panel(kWidth - kMargin - kPanel, "Cost", CostChart(costs)));
  file.Write("</svg>\n");
  file.Commit();
}

}  // namespace occator::internal
