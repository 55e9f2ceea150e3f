#pragma once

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

// For a function that CPython calls: turns an exception into a null result.
template <class Work>
PyObject* guarded(Work&& work) noexcept {
  try {
    return work();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

// For a callback from the library, which may come with or without the GIL. Returns -1 if `work` raised, and leaves
// the exception set.
template <class Work>
int in_callback(Work&& work) noexcept {
  const nb::gil_scoped_acquire gil;
  flush_log();
  if (PyErr_Occurred()) return -1;
  int result = -1;
  guarded([&] {
    result = work();
    return nullptr;
  });
  return result;
}

// The members of OplCaller that let other threads and Ctrl-C in while the library works.
struct Interpreter {
  PyThreadState* saved = nullptr;

  static void busy(void* user, int busy) {
    auto& self = *static_cast<Interpreter*>(user);
    if (busy != 0) {
      self.saved = PyEval_SaveThread();
    } else {
      PyEval_RestoreThread(self.saved);
      flush_log();
    }
  }
  static int interrupted(void* /*user*/) { return in_callback(PyErr_CheckSignals); }
};

}  // namespace opl::python
