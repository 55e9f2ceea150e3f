#pragma once

#include <string>

#include "dlpack.h"
#include "errors.h"

namespace opl::python {

// Thrown while an argument is read: the rest of a sentence that starts with its name.
struct Refusal {
  std::string problem;
};

// How to get at the tensors of one Python type.
struct Framework {
  enum class Access { None, NumPy, Exchange, Capsule, Buffer, Described };
  enum class Kind { Other, Torch, Paddle, Jax };

  PyTypeObject* type;
  Access access = Access::None;
  const dlpack::Exchange* exchange = nullptr;
  Kind kind = Kind::Other;
  int family = 0;  // the same for the types of one package; 0 for plain buffers, which mix with any
  std::string package{};
  const char* refusal = nullptr;  // why its access is None, if there is more to say than that it is no tensor
  PyObject* python_side = nullptr;

  // Its object in oploader._frameworks, which does what is not worth doing in C++.
  nb::handle adapter();
};

Framework& find_framework(PyTypeObject* type);

inline Framework& framework_of(PyObject* object) {
  static Framework* latest = nullptr;
  if (!latest || latest->type != Py_TYPE(object)) latest = &find_framework(Py_TYPE(object));
  return *latest;
}

nb::object python_helper(const char* name);

}  // namespace opl::python
