#include "internal/python/array.h"

#include <nanobind/stl/string.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "internal/python/gil.h"
#include "occator/device_buffer.h"

namespace occator::python {

Array::Array(nb::handle source, std::string name, uintptr_t stream, bool writable)
    : name_(std::move(name)), stream_(stream) {
  nb::ndarray<> target;
  if (writable && nb::try_cast(source, target, /*convert=*/false)) {
    array_ = nb::ndarray<nb::ro>(target);
  } else if (!nb::try_cast(source, array_, /*convert=*/false)) {
    Raise(PyExc_TypeError, name_ + " cannot be read through DLPack; expected an array of numbers");
  } else if (writable) {
    Raise(PyExc_ValueError, name_ + " is read-only; expected an array to write the solution into");
  }

  const int type = array_.device_type();
  if (type == nb::device::cuda::value || type == nb::device::cuda_managed::value) {
    device_ = array_.device_id();
  } else if (type != nb::device::cpu::value && type != nb::device::cuda_host::value) {
    Raise(PyExc_ValueError, name_ + " is on a device of DLPack type " + std::to_string(type) +
                                "; expected the CPU or a CUDA GPU");
  }
  if (array_.size() > 0 && reinterpret_cast<uintptr_t>(data()) % array_.itemsize() != 0) {
    Raise(PyExc_ValueError, name_ + " is not aligned to the size of its elements");
  }
}

std::string Array::dtype() const {
  const nb::dlpack::dtype type = array_.dtype();
  const std::string bits =
      std::to_string(type.bits) + (type.lanes == 1 ? "" : "x" + std::to_string(type.lanes));
  switch (static_cast<nb::dlpack::dtype_code>(type.code)) {
    case nb::dlpack::dtype_code::Int:
      return "int" + bits;
    case nb::dlpack::dtype_code::UInt:
      return "uint" + bits;
    case nb::dlpack::dtype_code::Float:
      return "float" + bits;
    case nb::dlpack::dtype_code::Bfloat:
      return "bfloat" + bits;
    case nb::dlpack::dtype_code::Complex:
      return "complex" + bits;
    case nb::dlpack::dtype_code::Bool:
      return "bool";
    default:
      return "DLPack type " + std::to_string(type.code) + " of " + bits + " bits";
  }
}

nb::tuple Array::shape() const {
  nb::list sizes;
  for (size_t axis = 0; axis < array_.ndim(); ++axis) sizes.append(array_.shape(axis));
  return nb::tuple(sizes);
}

bool Array::IsContiguousVector() const {
  return array_.ndim() == 1 && (array_.shape(0) <= 1 || array_.stride(0) == 1);
}

IndexSpan Array::AsIndices() const {
  CheckType(Holds<int32_t>() || Holds<int64_t>(), "int32 or int64");
  CheckContiguous();
  const int64_t size = array_.shape_ptr()[0];
  if (Holds<int32_t>()) return {static_cast<const int32_t*>(data()), size};
  return {static_cast<const int64_t*>(data()), size};
}

nb::tuple Array::Download() const {
  CheckDimensions(1);
  const int64_t size = array_.shape_ptr()[0];
  const auto element_bytes = static_cast<int64_t>(array_.itemsize());
  if (size == 0) return nb::make_tuple(nb::bytearray(), 0, element_bytes);
  const int64_t stride = array_.stride(0) * element_bytes;
  const int64_t offset = std::max<int64_t>(0, -stride * (size - 1));
  const int64_t extent = std::abs(stride) * (size - 1) + element_bytes;
  nb::bytearray copy;
  copy.resize(extent);
  void* to = copy.data();
  RaiseIfFailed(WithoutGil([&] {
    return CopyBytes(Context(device_, ToStream(stream_)), static_cast<const char*>(data()) - offset,
                     to, extent);
  }));
  return nb::make_tuple(copy, offset, stride);
}

void Array::CheckType(bool matches, const char* expected) const {
  if (!matches) Raise(PyExc_TypeError, name_ + " has dtype " + dtype() + "; expected " + expected);
}

void Array::CheckDimensions(size_t most) const {
  if (array_.ndim() >= 1 && array_.ndim() <= most) return;
  Raise(PyExc_ValueError, name_ + " has shape " + nb::repr(shape()).c_str() + "; expected " +
                              (most == 1 ? "one dimension" : "one or two dimensions"));
}

void Array::CheckContiguous() const {
  CheckDimensions(1);
  if (!IsContiguousVector()) Raise(PyExc_ValueError, name_ + " is strided; expected no gaps");
}

Status CopyBytes(const Context& context, const void* from, void* to, int64_t bytes) {
  DeviceBuffer<char> buffer(context);
  Status status = buffer.Assign({static_cast<const char*>(from), bytes});
  if (status.ok()) status = buffer.CopyTo({static_cast<char*>(to), bytes});
  return status.ok() ? context.Synchronize() : status;
}

void DefineArrays(nb::module_& module) {
  nb::class_<Array>(module, "Array")
      .def(nb::init<nb::handle, std::string, uintptr_t, bool>())
      .def_prop_ro("name", &Array::name)
      .def_prop_ro("device", &Array::device)
      .def_prop_ro("stream", &Array::stream)
      .def_prop_ro("address", &Array::address)
      .def_prop_ro("dtype", &Array::dtype)
      .def_prop_ro("shape", &Array::shape)
      .def_prop_ro("is_contiguous_vector", &Array::IsContiguousVector)
      .def("download", &Array::Download);

  nb::enum_<SparseFormat>(module, "Format")
      .value("COO", SparseFormat::kCoo)
      .value("CSR", SparseFormat::kCsr)
      .value("CSC", SparseFormat::kCsc);

  nb::class_<SparseArrays>(module, "SparseArrays")
      .def(nb::init<SparseFormat, int64_t, const Array*, const Array*, const Array*, bool>(),
           nb::keep_alive<1, 4>(), nb::keep_alive<1, 5>(), nb::keep_alive<1, 6>());
}

}  // namespace occator::python
