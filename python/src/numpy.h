// Reads NumPy arrays through their C struct, whose start is the same in all of NumPy 1 and 2. The buffer protocol
// takes twenty times as long, and has no format for bf16.
#pragma once

#include "frameworks.h"

namespace opl::python {

struct NumPyArray {
  PyObject_HEAD char* data;
  int ndim;
  int64_t* shape;
  int64_t* byte_strides;
  PyObject* base;
  PyObject* descriptor;
  int flags;
};

OplDType find_numpy_dtype(PyObject* descriptor);

// Makes an array of the tensor's shape and dtype, and sets its data. The adapter takes five times as long.
nb::object new_numpy_array(OplTensor& tensor);

// Converts strides in bytes to strides in elements, whose size is a power of two.
inline void set_strides(OplTensor& tensor, const int64_t* byte_strides, int64_t* strides) {
  if (tensor.ndim > OPL_MAX_RANK) return;  // The library refuses it.
  const int shift = __builtin_ctz(tensor.dtype.bits) - 3;
  for (int k = 0; k < tensor.ndim; ++k) {
    strides[k] = byte_strides[k] >> shift;
    if (strides[k] << shift != byte_strides[k] && tensor.shape[k] > 1)
      throw Refusal{"has strides that are not whole elements; pass a copy"};
  }
  tensor.strides = strides;
}

// Returns the value's flags.
inline uint32_t read_numpy(PyObject* object, OplTensor& tensor, int64_t* strides) {
  constexpr int kWritable = 0x400;
  static PyObject* latest_descriptor = nullptr;
  static OplDType latest_dtype;
  const auto& array = *reinterpret_cast<NumPyArray*>(object);
  if (array.descriptor != latest_descriptor) {
    latest_dtype = find_numpy_dtype(array.descriptor);
    Py_INCREF(array.descriptor);
    Py_DecRef(std::exchange(latest_descriptor, array.descriptor));
  }
  tensor = {array.data, {OPL_DEVICE_CPU, 0}, array.ndim, latest_dtype, array.shape, nullptr, 0};
  set_strides(tensor, array.byte_strides, strides);
  return (array.flags & kWritable) != 0 ? 0 : OPL_READ_ONLY;
}

}  // namespace opl::python
