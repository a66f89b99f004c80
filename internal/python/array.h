#ifndef OCCATOR_INTERNAL_PYTHON_ARRAY_H_
#define OCCATOR_INTERNAL_PYTHON_ARRAY_H_

#include <nanobind/ndarray.h>

#include <cstdint>
#include <string>
#include <type_traits>

#include "internal/python/errors.h"
#include "occator/device.h"
#include "occator/views.h"

namespace occator::python {

// A caller's array, held through DLPack and never copied, under the name that errors give it.
// Each view raises a Python exception if the array is not of its type and shape.
class Array {
 public:
  // `source` is a DLPack producer or capsule. `stream` is where its framework queues work.
  Array(nb::handle source, std::string name, uintptr_t stream, bool writable);

  const std::string& name() const { return name_; }
  int device() const { return device_; }
  uintptr_t stream() const { return stream_; }
  uintptr_t address() const { return reinterpret_cast<uintptr_t>(data()); }
  // As NumPy spells it.
  std::string dtype() const;
  nb::tuple shape() const;
  // Whether it has one dimension, and its elements are consecutive.
  bool IsContiguousVector() const;

  template <typename T>
  bool Holds() const {
    return array_.dtype() == nb::dtype<T>();
  }

  // Of shape (n,) or (n, k), with any strides.
  template <typename T>
  DenseView<T> AsDense() const {
    const char* name = std::is_integral_v<T> ? "int32" : sizeof(T) == 4 ? "float32" : "float64";
    CheckType(Holds<std::remove_const_t<T>>(), name);
    CheckDimensions(2);
    const bool matrix = array_.ndim() == 2;
    return {static_cast<T*>(data()), array_.shape_ptr()[0], matrix ? array_.shape_ptr()[1] : 1,
            array_.stride(0), matrix ? array_.stride(1) : 1};
  }

  template <typename T>
  Span<T> AsSpan() const {
    const DenseView<T> view = AsDense<T>();
    CheckContiguous();
    return {view.data, view.num_rows};
  }

  IndexSpan AsIndices() const;

  // For a vector: the bytes from its lowest element to its highest, copied to the host, and then
  // the offset of its first element and its stride, in bytes.
  nb::tuple Download() const;

 private:
  void* data() const { return const_cast<void*>(array_.data()); }
  void CheckType(bool matches, const char* expected) const;
  void CheckDimensions(size_t most) const;
  void CheckContiguous() const;

  nb::ndarray<nb::ro> array_;
  std::string name_;
  uintptr_t stream_;
  int device_ = kHost;
};

// The arrays of a sparse matrix, which must outlive this. They are contiguous vectors.
struct SparseArrays {
  SparsePatternView Pattern() const {
    const Triangle triangle = lower_only ? Triangle::kLower : Triangle::kAsGiven;
    return {format, num_rows, num_rows, rows->AsIndices(), columns->AsIndices(), triangle};
  }
  template <typename T>
  SparseMatrixView<T> View() const {
    return {Pattern(), values->AsSpan<const T>()};
  }

  SparseFormat format;
  int64_t num_rows;
  const Array* rows;
  const Array* columns;
  const Array* values;
  bool lower_only;
};

inline Stream ToStream(uintptr_t handle) { return reinterpret_cast<Stream>(handle); }

// Copies between the host and the context's device, or within either, and waits for the copy.
Status CopyBytes(const Context& context, const void* from, void* to, int64_t bytes);

void DefineArrays(nb::module_& module);

}  // namespace occator::python

#endif  // OCCATOR_INTERNAL_PYTHON_ARRAY_H_
