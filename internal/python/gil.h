// Running the library without the GIL, in step with Python's signals, forks and exit.

#ifndef OCCATOR_INTERNAL_PYTHON_GIL_H_
#define OCCATOR_INTERNAL_PYTHON_GIL_H_

#include <nanobind/nanobind.h>

#include <chrono>
#include <functional>

namespace occator::python {

// While this exists its thread does not hold the GIL, and may touch no Python object.
//
// os.fork() and the end of the interpreter wait until every such thread has finished, or is in
// CallPython. So a child inherits no lock and no half-written factor, and no solve outlives the
// libraries that it uses.
class ReleasedGil {
 public:
  ReleasedGil();
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil();

  // Runs `call` with the GIL, on the thread that released it, which must hold no lock of the
  // library. `call` calls Python code only through Invoke. Returns false if this call or an
  // earlier one raised; RaiseIfPending then passes that exception on.
  bool CallPython(const std::function<void()>& call);

  // For each step of an iteration: runs Python's signal handlers a few times a second, under the
  // rules of CallPython. False means stop, as after Ctrl-C.
  bool CheckSignals();

 private:
  void Release();
  void Acquire();

  PyThreadState* thread_ = nullptr;
  bool raised_ = false;
  std::chrono::steady_clock::time_point last_check_ = std::chrono::steady_clock::now();
};

template <typename Call>
auto WithoutGil(const Call& call) {
  const ReleasedGil released;
  return call();
}

// For CallPython: whether function(*arguments) returned True. No C++ object owns a reference during
// the call, since Python may end a daemon thread there, and unwind its stack without the GIL.
bool Invoke(nanobind::handle function, nanobind::tuple&& arguments);

// Needs the GIL.
inline void RaiseIfPending() {
  if (PyErr_Occurred() != nullptr) throw nanobind::python_error();
}

// Called once, when the module is imported.
void RegisterForkAndExitHandlers();

}  // namespace occator::python

#endif  // OCCATOR_INTERNAL_PYTHON_GIL_H_
