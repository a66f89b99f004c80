#ifndef OCCATOR_INTERNAL_PYTHON_ERRORS_H_
#define OCCATOR_INTERNAL_PYTHON_ERRORS_H_

#include <nanobind/nanobind.h>

#include <string>

#include "occator/status.h"

namespace occator::python {

namespace nb = nanobind;

[[noreturn]] inline void Raise(nb::handle type, const std::string& message) {
  PyErr_SetString(type.ptr(), message.c_str());
  throw nb::python_error();
}

// Raises the exception that a Python programmer expects for the code. Needs the GIL.
inline void RaiseIfFailed(const Status& status) {
  switch (status.code()) {
    case StatusCode::kSuccess:
      return;
    case StatusCode::kInvalidInput:
    case StatusCode::kDeviceUnavailable:
      Raise(PyExc_ValueError, status.message());
    case StatusCode::kNotPositiveDefinite:
    case StatusCode::kNotConverged:
      Raise(nb::module_::import_("numpy.linalg").attr("LinAlgError"), status.message());
    case StatusCode::kOutOfMemory:
      Raise(PyExc_MemoryError, status.message());
    case StatusCode::kDeviceFailure:
      Raise(PyExc_RuntimeError, status.message());
  }
}

}  // namespace occator::python

#endif  // OCCATOR_INTERNAL_PYTHON_ERRORS_H_
