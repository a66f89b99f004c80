#include "internal/python/gil.h"

#include <unistd.h>

#include <condition_variable>
#include <mutex>

namespace occator::python {
namespace {

// Taking the GIL can cost a switch interval of 5 ms while other Python threads run.
constexpr std::chrono::milliseconds kSignalInterval(100);

// Counts the threads that are inside the library, and can keep others out.
class Gate {
 public:
  void Enter() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return num_closers_ == 0; });
    ++num_inside_;
  }

  void Leave() {
    const std::lock_guard lock(mutex_);
    if (--num_inside_ == 0) changed_.notify_all();
  }

  // Returns once no thread is inside.
  void Close() {
    std::unique_lock lock(mutex_);
    ++num_closers_;
    changed_.wait(lock, [&] { return num_inside_ == 0; });
  }

  void Open() {
    const std::lock_guard lock(mutex_);
    --num_closers_;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  int num_inside_ = 0;
  int num_closers_ = 0;
};

// Never destroyed, since daemon threads still wait at it when the process ends.
Gate& TheGate() {
  static Gate* const gate = new Gate;
  return *gate;
}

// Before 3.14, Python ends a daemon thread that wants the GIL during finalization with
// pthread_exit, which aborts the process if it unwinds through C++. Such a thread sleeps instead.
template <typename Call>
void SleepIfEnded(const Call& call) {
  try {
    call();
  } catch (...) {
    while (true) pause();
  }
}

}  // namespace

ReleasedGil::ReleasedGil() { Release(); }

ReleasedGil::~ReleasedGil() { Acquire(); }

void ReleasedGil::Release() {
  thread_ = PyEval_SaveThread();
  TheGate().Enter();
}

void ReleasedGil::Acquire() {
  TheGate().Leave();
  SleepIfEnded([&] { PyEval_RestoreThread(thread_); });
}

bool ReleasedGil::CallPython(const std::function<void()>& call) {
  if (raised_) return false;
  Acquire();
  SleepIfEnded([&] {
    try {
      call();
    } catch (nanobind::python_error& error) {
      error.restore();
    } catch (const std::exception& error) {
      PyErr_SetString(PyExc_RuntimeError, error.what());
    }
  });
  raised_ = PyErr_Occurred() != nullptr;
  Release();
  return !raised_;
}

bool ReleasedGil::CheckSignals() {
  if (std::chrono::steady_clock::now() - last_check_ < kSignalInterval) return !raised_;
  const bool goes_on = CallPython([] { PyErr_CheckSignals(); });
  last_check_ = std::chrono::steady_clock::now();
  return goes_on;
}

bool Invoke(nanobind::handle function, nanobind::tuple&& arguments) {
  PyObject* tuple = arguments.release().ptr();
  PyObject* result = PyObject_CallObject(function.ptr(), tuple);
  const bool is_true = result == Py_True;
  Py_XDECREF(result);
  Py_DECREF(tuple);
  return is_true;
}

void RegisterForkAndExitHandlers() {
  namespace nb = nanobind;
  const auto close = [] {
    PyThreadState* thread = PyEval_SaveThread();
    TheGate().Close();
    SleepIfEnded([&] { PyEval_RestoreThread(thread); });
  };
  // The child has none of the threads that wait at the gate.
  const auto reset = [] { new (&TheGate()) Gate; };
  nb::module_::import_("os").attr("register_at_fork")(
      nb::arg("before") = nb::cpp_function(close),
      nb::arg("after_in_parent") = nb::cpp_function([] { TheGate().Open(); }),
      nb::arg("after_in_child") = nb::cpp_function(reset));
  // This runs after the handlers of `atexit`, which may still wait for a thread that solves.
  Py_AtExit([] { TheGate().Close(); });
}

}  // namespace occator::python
