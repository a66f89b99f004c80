#ifndef OCCATOR_INTERNAL_PYTHON_BATCH_H_
#define OCCATOR_INTERNAL_PYTHON_BATCH_H_

#include <nanobind/nanobind.h>

namespace occator::python {

void DefineBatch(nanobind::module_& module);

}  // namespace occator::python

#endif  // OCCATOR_INTERNAL_PYTHON_BATCH_H_
