#ifndef OCCATOR_INTERNAL_PYTHON_PROBLEM_H_
#define OCCATOR_INTERNAL_PYTHON_PROBLEM_H_

#include <nanobind/nanobind.h>

namespace occator::python {

// occator::Problem and its options. Python checks the arguments, and keeps the arrays alive.
void DefineProblem(nanobind::module_& module);

}  // namespace occator::python

#endif  // OCCATOR_INTERNAL_PYTHON_PROBLEM_H_
