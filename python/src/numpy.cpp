#include "numpy.h"

#include <utility>
#include <vector>

namespace opl::python {

OplDType find_numpy_dtype(PyObject* descriptor) {
  // NumPy has one descriptor for each plain dtype, but makes more on request, so the list has a limit.
  constexpr size_t kMostRemembered = 64;
  static auto* const known = new std::vector<std::pair<PyObject*, OplDType>>;
  for (const auto& [other, dtype] : *known) {
    if (other == descriptor) return dtype;
  }
  const nb::handle object(descriptor);
  if (!nb::cast<bool>(object.attr("isnative")))
    throw Refusal{"is not in this machine's byte order; pass x.astype(x.dtype.newbyteorder())"};
  // The scalar type's name is at hand, while the dtype's own `name` imports a module. Only C's aliases need that.
  OplDType dtype = opl_dtype_named(text_of(object.attr("type").attr("__name__")).c_str());
  if (dtype.bits == 0) dtype = opl_dtype_named(text_of(object.attr("name")).c_str());
  if (dtype.bits == 0) throw Refusal{"has the unsupported dtype " + text_of(object) + "; convert it with astype()"};
  if (known->size() < kMostRemembered) known->emplace_back(object.inc_ref().ptr(), dtype);
  return dtype;
}

}  // namespace opl::python
