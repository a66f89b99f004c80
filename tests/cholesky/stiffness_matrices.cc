#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "tests/cholesky/dice.h"
#include "tests/cholesky/hard_matrices.h"

namespace occator::test {
namespace {

// A term of the energy: stiffness · (Σ coefficient · ∂ field / ∂ axis)². Axis −1 is the field
// itself.
struct Strain {
  struct Term {
    int field;
    int axis;
    double coefficient = 1;
  };
  double stiffness;
  std::vector<Term> terms;
};

// Bilinear or trilinear elements on a box, with `num_fields` unknowns at each node.
struct Structure {
  std::vector<int> cells;
  std::vector<double> spacing;
  int num_fields = 1;
  std::vector<Strain> strains = {};
  // These are integrated at the centre alone, so that they do not lock.
  std::vector<Strain> constraints = {};
};

// Its corner c is at the far end of the axes that are the set bits of c.
std::vector<double> ElementMatrix(const Structure& structure) {
  const int num_axes = static_cast<int>(structure.cells.size());
  const int size = structure.num_fields << num_axes;
  std::vector<double> element(size_t{1} * size * size, 0);
  const auto integrate = [&](const Strain& strain, double gauss_point) {
    for (int point = 0; point < 1 << num_axes; ++point) {
      std::vector<double> row(size, 0);
      for (const auto& [field, axis, coefficient] : strain.terms) {
        for (int corner = 0; corner < 1 << num_axes; ++corner) {
          double value = coefficient;
          for (int k = 0; k < num_axes; ++k) {
            const double side = (corner >> k & 1) != 0 ? 1 : -1;
            const double at = (point >> k & 1) != 0 ? gauss_point : -gauss_point;
            value *= k == axis ? side / structure.spacing[k] : (1 + side * at) / 2;
          }
          row[corner * structure.num_fields + field] += value;
        }
      }
      for (int k = 0; k < size * size; ++k)
        element[k] += strain.stiffness * row[k / size] * row[k % size];
    }
  };
  for (const Strain& strain : structure.strains) integrate(strain, 1 / std::sqrt(3.0));
  for (const Strain& strain : structure.constraints) integrate(strain, 0);
  return element;
}

// The materials differ by up to `contrast` digits, in patches. The side where the first axis starts
// is held by springs.
Triplets AssembleStructure(const Structure& structure, double contrast, double springs,
                           Dice& dice) {
  const std::vector<double> element = ElementMatrix(structure);
  const int num_axes = static_cast<int>(structure.cells.size());
  const int fields = structure.num_fields;
  const int size = fields << num_axes;
  std::vector<int> strides = {1};
  for (const int count : structure.cells) strides.push_back(strides.back() * (count + 1));
  const int patch = dice.Between(1, 8);
  std::map<int, double> materials;
  Triplets a = {strides.back() * fields};
  for (int node = 0; node < strides.back(); ++node) {
    bool is_cell = true;
    int first_of_patch = 0;
    std::vector<int> rows(size);
    for (int i = 0; i < size; ++i) rows[i] = node * fields + i % fields;
    for (int k = 0; k < num_axes; ++k) {
      const int place = node % strides[k + 1] / strides[k];
      is_cell = is_cell && place < structure.cells[k];
      first_of_patch += place / patch * strides[k];
      for (int i = 0; i < size; ++i) rows[i] += (i / fields >> k & 1) * strides[k] * fields;
    }
    if (!is_cell) continue;
    const double material =
        materials.emplace(first_of_patch, dice.PowerOfTen(-contrast, 0)).first->second;
    for (int i = 0; i < size; ++i) {
      const bool is_held = rows[i] / fields % strides[1] == 0;
      for (int j = 0; j <= i; ++j) {
        const double extra = i != j ? 0 : (is_held ? springs : 1e-12);
        a.Add(rows[i], rows[j], material * element[i * size + j] * (1 + extra));
      }
    }
  }
  return a;
}

}  // namespace

HardMatrix RandomStructure(uint64_t seed, double rows) {
  Dice dice(seed);
  const bool is_solid = dice.OneIn(2);
  const int num_axes = is_solid ? dice.Between(2, 3) : (dice.OneIn(4) ? 1 : 2);
  Structure structure;
  structure.num_fields = is_solid ? num_axes : 2 * num_axes + 1;
  const double side = std::pow(rows / structure.num_fields, 1.0 / num_axes);
  for (int k = 0; k < num_axes; ++k) {
    structure.cells.push_back(std::max(1, static_cast<int>(side * dice.PowerOfTen(-0.4, 0.2))));
    structure.spacing.push_back(dice.OneIn(3) ? dice.PowerOfTen(-1, 1) : 1);
  }
  // The fields of a shell are its displacements in the plane, its rotations and its deflection.
  const int deflection = 2 * num_axes;
  const double curvature = dice.OneIn(2) ? 0 : dice.PowerOfTen(-3, -1);
  const double bending = dice.PowerOfTen(-5, 1);
  Strain divergence = {dice.OneIn(2) ? 1.5 : dice.PowerOfTen(0, 8), {}};
  for (int k = 0; k < num_axes; ++k) {
    divergence.terms.push_back({k, k});
    for (int l = 0; l <= k; ++l) {
      const double stiffness = k == l ? 0.5 : 1;
      Strain& stretch = structure.strains.emplace_back(Strain{stiffness, {{k, l}, {l, k}}});
      if (is_solid) continue;
      if (l == 0 && k == 0) stretch.terms.push_back({deflection, -1, curvature});
      structure.strains.push_back({bending * stiffness, {{num_axes + k, l}, {num_axes + l, k}}});
    }
    if (!is_solid) structure.constraints.push_back({1, {{deflection, k}, {num_axes + k, -1, -1}}});
  }
  if (is_solid) structure.constraints.push_back(divergence);
  const double contrast = dice.OneIn(3) ? 5 * dice.Uniform() : 0;
  const double springs = dice.OneIn(3) ? dice.PowerOfTen(-6, 8) : 1;
  return {is_solid ? "solid" : (num_axes == 1 ? "beam" : "shell"),
          AssembleStructure(structure, contrast, springs, dice)};
}

}  // namespace occator::test
