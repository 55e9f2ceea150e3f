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

nb::object new_numpy_array(OplTensor& tensor) {
  // Places in the table of NumPy's C API, which are fixed.
  constexpr int kArrayType = 2;
  constexpr int kNewFromDescriptor = 94;
  using New = PyObject* (*)(void* type, PyObject* descriptor, int rank, int64_t* shape, void*, void*, int, void*);
  static void** api = nullptr;
  static PyObject* descriptors[OPL_F8E5M2FNUZ + 1][8];
  const auto adapter = [] { return nb::module_::import_("oploader._frameworks.numpy"); };
  if (!api) api = static_cast<void**>(nb::cast<nb::capsule>(adapter().attr("C_API")).data());
  PyObject*& descriptor = descriptors[tensor.dtype.code][tensor.dtype.bits / 8 - 1];
  if (!descriptor) descriptor = adapter().attr("dtype_named")(opl_dtype_name(tensor.dtype)).release().ptr();
  PyObject* array = reinterpret_cast<New>(api[kNewFromDescriptor])(api[kArrayType], Py_NewRef(descriptor), tensor.ndim,
                                                                   tensor.shape, nullptr, nullptr, 0, nullptr);
  if (!array) throw nb::python_error();
  tensor.data = reinterpret_cast<NumPyArray*>(array)->data;
  return nb::steal(array);
}

}  // namespace opl::python
