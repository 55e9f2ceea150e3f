#include "frameworks.h"

#include <algorithm>
#include <deque>
#include <vector>

namespace opl::python {
namespace {

// The package of the oldest ancestor that has __dlpack__, so that a user's subclass counts as its framework's.
std::string package_of(nb::handle type) {
  std::string module;
  for (const nb::handle ancestor : type.attr("__mro__")) {
    if (module.empty() || nb::hasattr(ancestor, "__dlpack__")) module = text_of(ancestor.attr("__module__"));
  }
  return module.substr(0, module.find('.'));
}

const dlpack::Exchange* exchange_table(nb::handle type) {
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (!PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api")) return nullptr;
  const auto* table = static_cast<const dlpack::Exchange*>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  while (table && table->version.major != dlpack::kMajorVersion) table = table->previous;
  return table && table->describe ? table : nullptr;
}

bool derives_from(nb::handle type, const char* package, const char* name) {
  const nb::handle module = imported_module(package);
  const nb::object base = module ? nb::getattr(module, name, nb::none()) : nb::none();
  return PyType_Check(base.ptr()) &&
         PyType_IsSubtype(reinterpret_cast<PyTypeObject*>(type.ptr()), reinterpret_cast<PyTypeObject*>(base.ptr()));
}

// tvm-ffi gives older releases of torch a table of its own, whose stream on ROCm is null. Paddle's says that every GPU
// is CUDA's.
bool has_sound_table(Framework::Kind kind) {
  if (kind == Framework::Kind::Torch) return nb::hasattr(imported_module("torch").attr("_C"), "_dlpack_exchange_api");
  return kind != Framework::Kind::Paddle || !nb::cast<bool>(imported_module("paddle").attr("is_compiled_with_rocm")());
}

Framework examine(PyTypeObject* type) {
  using Access = Framework::Access;
  static auto* const packages = new std::vector<std::string>;
  const nb::handle object(reinterpret_cast<PyObject*>(type));
  Framework framework{type};
  framework.package = package_of(object);
  if (derives_from(object, "torch", "Tensor")) {
    framework.kind = Framework::Kind::Torch;
  } else if (derives_from(object, "paddle", "Tensor")) {
    framework.kind = Framework::Kind::Paddle;
    framework.package = "paddle";
  } else if (framework.package == "jax" || framework.package == "jaxlib") {
    framework.kind = Framework::Kind::Jax;
    framework.package = "jax";
  }
  if (const dlpack::Exchange* table = exchange_table(object); table && has_sound_table(framework.kind))
    framework.exchange = table;
  if (derives_from(object, "numpy.ma", "MaskedArray")) {
    framework.refusal = "is a masked array, and an op would not see its mask; pass .filled(value) or .data";
    return framework;
  }
  if (derives_from(object, "numpy", "ndarray")) {
    framework.access = Access::NumPy;
    framework.exchange = nullptr;
  } else if (framework.exchange) {
    framework.access = Access::Exchange;
  } else if (framework.kind == Framework::Kind::Paddle) {
    framework.access = Access::Described;
  } else if (nb::hasattr(object, "__dlpack__")) {
    framework.access = Access::Capsule;
  } else {
    if (PyType_GetSlot(type, Py_bf_getbuffer)) framework.access = Access::Buffer;
    return framework;
  }
  if (std::count(packages->begin(), packages->end(), framework.package) == 0) packages->push_back(framework.package);
  framework.family =
      1 + static_cast<int>(std::find(packages->begin(), packages->end(), framework.package) - packages->begin());
  return framework;
}

}  // namespace

Framework& find_framework(PyTypeObject* type) {
  static auto* const known = new std::deque<Framework>;
  for (Framework& framework : *known) {
    if (framework.type == type) return framework;
  }
  Framework framework = examine(type);
  Py_INCREF(reinterpret_cast<PyObject*>(type));
  return known->emplace_back(std::move(framework));
}

nb::object python_helper(const char* name) { return nb::module_::import_("oploader._frameworks").attr(name); }

nb::handle Framework::adapter() {
  if (!python_side) python_side = python_helper("adapter_for")(package.c_str()).release().ptr();
  return python_side;
}

}  // namespace opl::python
