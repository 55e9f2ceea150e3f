#pragma once

#include <array>
#include <forward_list>

#include "numpy.h"
#include "torch.h"

namespace opl::python {

// Describes Python objects as tensors, and keeps alive what the descriptions point to.
class TensorReader {
 public:
  TensorReader() = default;
  TensorReader(const TensorReader&) = delete;
  ~TensorReader() {
    for (Py_buffer& buffer : buffers_) PyBuffer_Release(&buffer);
  }

  // `strides` has room for the greatest rank. `stream` is the caller's choice, or null. Returns the value's flags.
  uint32_t read(Framework& framework, PyObject* object, PyObject* stream, OplTensor& tensor, int64_t* strides) {
    if (framework.access == Framework::Access::NumPy) return read_numpy(object, tensor, strides);
    if (framework.access != Framework::Access::Exchange) return read_slowly(framework, object, stream, tensor, strides);
    if (framework.exchange->describe(object, &tensor) != 0) recover(framework, object, tensor, strides);
    return 0;
  }

  // The same for an object that this call has just had its framework make.
  void read_new(PyObject* object, PyObject* stream, OplTensor& tensor, int64_t* strides) {
    Framework& framework = framework_of(object);
    bool may_have_tangent = false;
    if (framework.kind != Framework::Kind::Torch || !read_torch_tensor(object, tensor, may_have_tangent).described)
      read(framework, object, stream, tensor, strides);
  }

  void keep(nb::object object) { kept_.push_front(std::move(object)); }

 private:
  [[noreturn]] static void refuse_export(const nb::python_error& error);
  uint32_t read_slowly(Framework& framework, PyObject* object, PyObject* stream, OplTensor& tensor, int64_t* strides);
  void recover(Framework& framework, PyObject* object, OplTensor& tensor, int64_t* strides);
  void read_description(Framework& framework, PyObject* object, OplTensor& tensor, int64_t* strides);
  // False if the object refuses, with the exception set.
  bool read_buffer(PyObject* object, OplTensor& tensor, int64_t* strides);
  uint32_t read_capsule(Framework& framework, PyObject* object, PyObject* stream, OplTensor& tensor);

  std::forward_list<nb::object> kept_;
  std::forward_list<Py_buffer> buffers_;
  std::forward_list<std::array<int64_t, OPL_MAX_RANK>> shapes_;
};

}  // namespace opl::python
