#include "errors.h"

#include <unistd.h>

#include <array>

namespace opl::python {
namespace {

// By status. They live as long as the process.
std::array<PyObject*, OPL_SYSTEM_ERROR + 1> classes;

PyObject* add_class(nb::module_& module, const char* name, const char* doc, nb::handle bases) {
  PyObject* made = PyErr_NewExceptionWithDoc((std::string("oploader.") + name).c_str(), doc, bases.ptr(), nullptr);
  if (!made) throw nb::python_error();
  module.attr(name) = nb::handle(made);
  return made;
}

}  // namespace

void add_error_classes(nb::module_& module) {
  const nb::handle base = add_class(module, "Error", "The base of oploader's errors.", PyExc_Exception);
  classes.fill(base.ptr());
  classes[OPL_MANIFEST_ERROR] =
      add_class(module, "ManifestError", "The manifest, or a file that it names, is wrong.", base);
  classes[OPL_ARGUMENT_ERROR] = add_class(module, "ArgumentError", "The call is wrong.", base);
  classes[OPL_NOT_AVAILABLE] =
      add_class(module, "NotAvailableError", "No plugin, device, impl, binary or compiler serves the call.", base);
  classes[OPL_COMPILE_ERROR] =
      add_class(module, "CompileError", "The kernel does not compile, or disagrees with the manifest.", base);
  classes[OPL_DEVICE_ERROR] = add_class(module, "DeviceError", "The driver or the kernel reported a failure.", base);
  add_class(module, "UnknownOpError", "The op set has no such op.",
            nb::make_tuple(nb::handle(classes[OPL_NOT_AVAILABLE]), nb::handle(PyExc_AttributeError)));
}

nb::handle error_class(OplStatus status) { return classes[status]; }

nb::str decode(const std::string& text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

std::string text_of(nb::handle object) { return nb::str(object).c_str(); }

std::string type_name(nb::handle object) { return nb::inst_name(object).c_str(); }

void wait_for_exit() {
  while (true) pause();
}

void raise(OplStatus status, const std::string& message) {
  PyErr_SetObject(classes[status], decode(message).ptr());
  throw nb::python_error();
}

void raise_last_error(OplStatus status) {
  const std::string message = opl_last_error();
  flush_log();
  if (PyErr_Occurred()) throw nb::python_error();
  raise(status, message);
}

}  // namespace opl::python
