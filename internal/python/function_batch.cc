#include "internal/python/function_batch.h"

#include <nanobind/ndarray.h>

#include <utility>

namespace occator::python {
namespace {

uintptr_t AddressOf(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

template <typename Pointer>
nb::list AddressesOf(const Pointer* pointers, size_t count) {
  nb::list addresses;
  for (size_t k = 0; pointers != nullptr && k < count; ++k)
    addresses.append(AddressOf(pointers[k]));
  return addresses;
}

// A DLPack array of `count` ints or doubles, which does not own them.
nb::object Borrow(uintptr_t address, size_t count, bool holds_ints, int device) {
  const bool on_host = device == kHost;
  const nb::ndarray<nb::array_api> array(reinterpret_cast<void*>(address), {count}, nb::handle(),
                                         {}, holds_ints ? nb::dtype<int>() : nb::dtype<double>(),
                                         on_host ? nb::device::cpu::value : nb::device::cuda::value,
                                         on_host ? 0 : device);
  return nb::cast(array, nb::rv_policy::reference);
}

}  // namespace

FunctionBatch::FunctionBatch(const ActiveCall& call, int function, int64_t num_entries,
                             int num_residuals, std::vector<int> parameter_sizes, bool runs_on_gpu)
    : call_(call), function_(function), parameter_sizes_(std::move(parameter_sizes)) {
  shape_.runs_on_gpu = runs_on_gpu;
  shape_.thread_safe = false;
  shape_.num_entries = num_entries;
  shape_.num_residuals = num_residuals;
  shape_.parameter_sizes = parameter_sizes_;
}

void FunctionBatch::EvaluateOnHost(const ResidualRange& range) const {
  Evaluate(range, /*on_gpu=*/false, nullptr);
}

Status FunctionBatch::EvaluateOnGpu(const ResidualRange& range, Stream stream) const {
  Evaluate(range, /*on_gpu=*/true, stream);
  return {};
}

void FunctionBatch::Evaluate(const ResidualRange& range, bool on_gpu, Stream stream) const {
  const size_t count = parameter_sizes_.size();
  const bool returned = call_.gil->CallPython([&] {
    nb::tuple arguments =
        nb::make_tuple(function_, range.begin, range.end, AddressesOf(range.parameters, count),
                       AddressesOf(range.indices, count), AddressesOf(range.jacobians, count),
                       AddressOf(range.residuals), on_gpu, AddressOf(stream));
    Invoke(call_.evaluate, std::move(arguments));
  });
  if (!returned) throw PythonRaised();
}

void DefineBorrow(nb::module_& module) { module.def("borrow", &Borrow); }

}  // namespace occator::python
