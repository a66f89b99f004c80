// The built-in residuals, losses and manifolds of least squares, by their names in Python.

#ifndef OCCATOR_INTERNAL_PYTHON_MODELS_H_
#define OCCATOR_INTERNAL_PYTHON_MODELS_H_

#include <memory>
#include <string>

#include "internal/python/array.h"
#include "occator/residuals/interfaces.h"

namespace occator::python {

// `functors` holds the doubles of each entry's functor, one entry after another.
std::unique_ptr<ResidualBatch> BatchNamed(const std::string& name, const Array& functors);
std::unique_ptr<Loss> LossNamed(const std::string& name, double scale);
std::unique_ptr<Manifold> ManifoldNamed(const std::string& name);

// Defines MODELS, LOSSES and MANIFOLDS, which list them with their sizes, and their helpers.
void DefineModels(nb::module_& module);

}  // namespace occator::python

#endif  // OCCATOR_INTERNAL_PYTHON_MODELS_H_
