// occator._core: the library's public API, over DLPack. What depends on a framework is in Python.

#include <nanobind/stl/string.h>

#include <vector>

#include "internal/python/array.h"
#include "internal/python/batch.h"
#include "internal/python/factor.h"
#include "internal/python/function_batch.h"
#include "internal/python/gil.h"
#include "internal/python/iteration.h"
#include "internal/python/models.h"
#include "internal/python/problem.h"
#include "internal/python/schur.h"
#include "occator/device.h"

namespace occator::python {
namespace {

void Synchronize(int device, uintptr_t stream) {
  RaiseIfFailed(WithoutGil([&] { return Context(device, ToStream(stream)).Synchronize(); }));
}

nb::dict DeviceNames() {
  std::vector<DeviceInfo> devices;
  RaiseIfFailed(WithoutGil([&] { return ListDevices(&devices); }));
  nb::dict names;
  for (const DeviceInfo& device : devices) names[nb::int_(device.id)] = device.name;
  return names;
}

}  // namespace
}  // namespace occator::python

NB_MODULE(_core, module) {
  namespace python = occator::python;
  // Solvers that a daemon thread or a traceback still holds at exit are not worth a message.
  nanobind::set_leak_warnings(false);
  module.attr("VERSION") = OCCATOR_VERSION;
  module.attr("HOST") = occator::kHost;
  python::RegisterForkAndExitHandlers();
  python::DefineArrays(module);
  python::DefineFactor(module);
  python::DefineBatch(module);
  python::DefineSchurComplement(module);
  python::DefineIteration(module);
  python::DefineModels(module);
  python::DefineProblem(module);
  python::DefineBorrow(module);
  module.def("synchronize", &python::Synchronize);
  module.def("device_names", &python::DeviceNames);
  module.def("release_cached_memory", [] { python::WithoutGil(occator::ReleaseCachedMemory); });
}
