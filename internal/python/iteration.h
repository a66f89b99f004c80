#ifndef OCCATOR_INTERNAL_PYTHON_ITERATION_H_
#define OCCATOR_INTERNAL_PYTHON_ITERATION_H_

#include <nanobind/nanobind.h>

namespace occator::python {

// Conjugate gradients on a sparse matrix, with one of the library's preconditioners.
void DefineIteration(nanobind::module_& module);

}  // namespace occator::python

#endif  // OCCATOR_INTERNAL_PYTHON_ITERATION_H_
