#ifndef OCCATOR_INTERNAL_IO_PLOT_H_
#define OCCATOR_INTERNAL_IO_PLOT_H_

#include <string>
#include <vector>

#include "internal/io/geometry.h"

namespace occator::internal {

// Draws a problem before and after its optimization, beside the cost at each iteration from 0, as
// SVG. The file's size is bounded by the picture's resolution, however large the problem is.
void WritePlot(const Geometry& before, const Geometry& after, const std::vector<double>& costs,
               const std::string& path);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_PLOT_H_
