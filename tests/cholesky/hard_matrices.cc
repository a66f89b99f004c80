#include "tests/cholesky/hard_matrices.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "tests/cholesky/dice.h"

namespace occator::test {
namespace {

// entry(i, j) for i >= j, plus shift · I.
Triplets DenseOf(int size, double shift, const std::function<double(int, int)>& entry) {
  Triplets a = {size};
  for (int j = 0; j < size; ++j) {
    for (int i = j; i < size; ++i) a.Add(i, j, entry(i, j) + (i == j ? shift : 0));
  }
  return a;
}

Triplets RandomKernel(Dice& dice) {
  const int size = dice.Between(8, 200);
  const int spacing = dice.Between(0, 3);
  std::vector<std::pair<double, double>> points(size);
  for (int i = 0; i < size; ++i) {
    points[i].first = spacing < 2 ? i / (size - 1.0) : dice.Uniform();
    points[i].second = spacing < 3 ? 0 : dice.Uniform();
  }
  if (dice.OneIn(2)) std::sort(points.begin(), points.end());
  // Near one and a half spacings, the matrix turns from harmless to harmful.
  const double length = dice.OneIn(3) ? (1.5 + dice.Uniform()) / size : dice.PowerOfTen(-2.2, 0);
  const int kind = dice.Between(0, 3);
  return DenseOf(size, dice.PowerOfTen(-11.5, -1), [&](int i, int j) {
    const double d =
        std::hypot(points[i].first - points[j].first, points[i].second - points[j].second) / length;
    if (kind == 0) return (1 + d + d * d / 3) * std::exp(-d);
    return kind == 1 ? 1 / (1 + d * d) : std::exp(-d * d);
  });
}

// Cosines are its eigenvectors.
Triplets RandomSpectrum(Dice& dice) {
  const int size = dice.Between(8, 100);
  const double least = dice.PowerOfTen(-11, -1);
  const int num_large = dice.OneIn(2) ? 0 : dice.Between(1, size - 1);
  const bool is_smooth = dice.OneIn(2);
  std::vector<double> roots(size_t{1} * size * size);
  for (int k = 0; k < size; ++k) {
    const int rank = is_smooth ? k : size - 1 - k;
    const double step = rank < num_large ? 1 : least;
    const double root = std::sqrt(num_large > 0 ? step : std::pow(least, rank / (size - 1.0)));
    for (int i = 0; i < size; ++i)
      roots[i * size + k] = root * std::cos(M_PI * (i + 0.5) * k / size);
  }
  return DenseOf(size, 0, [&](int i, int j) {
    double sum = 0;
    for (int k = 0; k < size; ++k) sum += roots[i * size + k] * roots[j * size + k];
    return sum;
  });
}

// shift · I + Dᵀ D, for differences D of order 1 to 4.
Triplets RandomSmoother(Dice& dice) {
  const std::vector<std::vector<double>> stencils = {
      {1, -1}, {1, -2, 1}, {1, -3, 3, -1}, {1, -4, 6, -4, 1}};
  const std::vector<double>& stencil = stencils[dice.Between(0, 3)];
  const int length = static_cast<int>(stencil.size());
  std::map<std::pair<int, int>, double> entries;
  Triplets a = {dice.Between(10, 2000)};
  for (int first = 0; first + length <= a.size; ++first) {
    for (int i = 0; i < length; ++i) {
      for (int j = 0; j <= i; ++j) entries[{first + i, first + j}] += stencil[i] * stencil[j];
    }
  }
  const double shift = dice.PowerOfTen(-10, -1);
  for (const auto& [at, value] : entries)
    a.Add(at.first, at.second, value + (at.first == at.second ? shift : 0));
  return a;
}

// The columns of L are nearly constant, so its sums have equal terms.
Triplets RandomEqualTerms(Dice& dice) {
  const int size = dice.Between(100, 400);
  if (dice.OneIn(2)) {
    const double correlation = dice.PowerOfTen(-9, 2);
    return DenseOf(size, 1, [=](int, int) { return correlation; });
  }
  const double below = dice.PowerOfTen(-3, 0);
  return DenseOf(size, 0, [=](int i, int j) { return j * below * below + (i == j ? 1 : below); });
}

Triplets RandomHubs(Dice& dice) {
  const int num_hubs = dice.OneIn(2) ? 1 : dice.Between(2, dice.OneIn(4) ? 100 : 5);
  const int size = num_hubs + static_cast<int>(dice.PowerOfTen(1.3, num_hubs > 5 ? 2.8 : 4));
  const bool has_rim = dice.OneIn(2);
  const double scale = dice.PowerOfTen(-2, 1);
  const double spread = dice.OneIn(2) ? 0 : 4 * dice.Uniform();
  const double shift = dice.PowerOfTen(-7, 1);
  return HubLaplacian(size, num_hubs, has_rim, shift,
                      [&] { return scale * dice.PowerOfTen(-spread, 0); });
}

// Small and nearly singular, so that the last rows of L11⁻¹ have equal terms.
Triplets RandomBipartite(Dice& dice) {
  const int num_hubs = dice.Between(4, 80);
  const int size = num_hubs + dice.Between(4, 80);
  const double weight = dice.PowerOfTen(-1, 1);
  const bool has_rim = dice.OneIn(3);
  return HubLaplacian(size, num_hubs, has_rim, dice.PowerOfTen(-6, 1), [=] { return weight; });
}

// Scales the rows and columns, smoothly or at random.
void Grade(Dice& dice, Triplets* a) {
  const double digits = 12 * dice.Uniform() - 6;
  const bool is_smooth = dice.OneIn(2);
  std::vector<double> scales(a->size);
  for (int i = 0; i < a->size; ++i) {
    scales[i] = std::pow(10, digits * (is_smooth ? 1.0 * i / a->size : dice.Uniform()));
  }
  for (size_t k = 0; k < a->values.size(); ++k)
    a->values[k] *= scales[a->rows[k]] * scales[a->columns[k]];
}

}  // namespace

template <typename Real>
Triplets HubLaplacian(int size, int num_hubs, bool has_rim, double shift,
                      const EdgeWeight& weight) {
  Triplets a = {size};
  std::vector<Real> diagonal(size, static_cast<Real>(shift));
  const auto connect = [&](int i, int j) {
    const auto value = static_cast<Real>(weight());
    a.Add(i, j, -value);
    diagonal[i] += value;
    diagonal[j] += value;
  };
  for (int j = 0; j < size - num_hubs; ++j) {
    if (has_rim && j > 0) connect(j, j - 1);
    for (int hub = size - num_hubs; hub < size; ++hub) connect(hub, j);
  }
  for (int i = 0; i < size; ++i) a.Add(i, i, diagonal[i]);
  return a;
}

template Triplets HubLaplacian<float>(int, int, bool, double, const EdgeWeight&);
template Triplets HubLaplacian<double>(int, int, bool, double, const EdgeWeight&);

Triplets Polyharmonic(int side, int power, double shift) {
  Triplets a = {side * side};
  std::vector<std::vector<int>> neighbors(a.size);
  for (const auto& [i, j] : GridEdges(side, side, 1)) {
    neighbors[i].push_back(j);
    neighbors[j].push_back(i);
  }
  for (int j = 0; j < a.size; ++j) {
    std::map<int, double> column = {{j, 1}};
    for (int step = 0; step < power; ++step) {
      std::map<int, double> next;
      for (const auto& [i, value] : column) {
        for (const int neighbor : neighbors[i]) {
          next[i] += value;
          next[neighbor] -= value;
        }
      }
      column = std::move(next);
    }
    column[j] += shift;
    for (auto entry = column.find(j); entry != column.end(); ++entry)
      a.Add(entry->first, j, entry->second);
  }
  return a;
}

HardMatrix RandomHardMatrix(uint64_t seed) {
  Dice dice(seed);
  HardMatrix matrix;
  switch (seed % 11) {
    case 0:
    case 1:
      matrix = {"kernel", RandomKernel(dice)};
      break;
    case 2:
      matrix = {"spectrum", RandomSpectrum(dice)};
      break;
    case 3:
      matrix = {"smoother", RandomSmoother(dice)};
      break;
    case 4: {
      const int side = dice.Between(4, 30);
      const int power = dice.Between(1, 3);
      matrix = {"polyharmonic", Polyharmonic(side, power, dice.PowerOfTen(-9, -1))};
      break;
    }
    case 5:
      matrix = {"equal terms", RandomEqualTerms(dice)};
      break;
    case 6:
    case 7:
      matrix = RandomStructure(~seed, dice.PowerOfTen(2, 3.3));
      break;
    case 8:
      matrix = {"bipartite", RandomBipartite(dice)};
      break;
    default:
      matrix = {"hubs", RandomHubs(dice)};
  }
  if (dice.OneIn(3)) {
    Grade(dice, &matrix.a);
    matrix.kind += ", graded";
  }
  return matrix;
}

}  // namespace occator::test
