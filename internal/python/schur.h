#ifndef OCCATOR_INTERNAL_PYTHON_SCHUR_H_
#define OCCATOR_INTERNAL_PYTHON_SCHUR_H_

#include <nanobind/nanobind.h>

namespace occator::python {

void DefineSchurComplement(nanobind::module_& module);

}  // namespace occator::python

#endif  // OCCATOR_INTERNAL_PYTHON_SCHUR_H_
