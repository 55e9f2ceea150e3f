#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>

#include <string>

#include "log.h"
#include "oploader/oploader.h"

namespace opl::python {

namespace nb = nanobind;

void add_error_classes(nb::module_& module);
nb::handle error_class(OplStatus status);

[[noreturn]] void raise(OplStatus status, const std::string& message);
// Raises what a callback raised, if one did, and else the library's last error.
[[noreturn]] void raise_last_error(OplStatus status);

inline void check(OplStatus status) {
  if (status != OPL_OK) raise_last_error(status);
}

// For text that may hold paths which are not UTF-8.
nb::str decode(const std::string& text);
std::string text_of(nb::handle object);
std::string type_name(nb::handle object);

// Null unless the program has imported it.
inline nb::handle imported_module(const char* name) { return PyDict_GetItemString(PyImport_GetModuleDict(), name); }

// Before Python 3.14, a daemon thread that asks for the interpreter's lock during exit is ended by unwinding its stack,
// and that aborts the process at the first frame which cannot throw. So it waits here until the process is gone.
[[noreturn]] void wait_for_exit();

template <class Take>
auto take_interpreter_lock(Take take) noexcept {
  try {
    return take();
  } catch (abi::__forced_unwind&) {
    wait_for_exit();
  }
}

// For a function that CPython calls: turns an exception into a null result.
template <class Work>
PyObject* guarded(Work&& work) noexcept {
  try {
    return work();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  } catch (abi::__forced_unwind&) {
    wait_for_exit();
  }
  return nullptr;
}

// The members of OplCaller that let other threads and Ctrl-C in while the library works.
struct Interpreter {
  PyThreadState* saved = nullptr;

  static void busy(void* user, int busy) {
    auto& self = *static_cast<Interpreter*>(user);
    if (busy != 0) {
      self.saved = PyEval_SaveThread();
    } else {
      take_interpreter_lock([&] { PyEval_RestoreThread(std::exchange(self.saved, nullptr)); });
      flush_log();
    }
  }
  static int interrupted(void* user) { return static_cast<Interpreter*>(user)->in_callback(PyErr_CheckSignals); }

  // For a callback from the library, which may come while it is busy. Returns -1 if `work` raised, and leaves the
  // exception set.
  template <class Work>
  int in_callback(Work&& work) noexcept {
    const bool was_busy = saved != nullptr;
    if (was_busy) busy(this, 0);
    int result = -1;
    const auto keep_result = [&] {
      result = work();
      return nullptr;
    };
    if (!PyErr_Occurred()) guarded(keep_result);
    if (was_busy) busy(this, 1);
    return result;
  }
};

}  // namespace opl::python
