#ifndef OCCATOR_INTERNAL_IO_FLOAT_ROUNDING_H_
#define OCCATOR_INTERNAL_IO_FLOAT_ROUNDING_H_

#include <string>

#include "internal/io/matrix_market.h"

namespace occator::internal {

// A file does not say in which precision its matrix was computed. This function takes a matrix with
// both triangles, and judges each pair of entries as the solvers judge floats if both could be
// floats, and otherwise as they judge doubles. It fails on a pair that differs by more than
// rounding. If any pair needed the tolerance of floats, the matrix becomes the lower triangle of
// (A + Aᵀ) / 2, and the result is true.
bool AverageFloatRounding(const std::string& path, CoordinateMatrix* matrix);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_FLOAT_ROUNDING_H_
