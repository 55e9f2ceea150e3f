// torch's own C++, reached without linking to it. Asking through Python would cost more than the rest of a call.
#pragma once

#include <dlfcn.h>

#include "errors.h"

namespace opl::python {

class TorchLibrary {
 public:
  // An at::Tensor is a pointer to its TensorImpl.
  using Handle = const void* const*;

  // Null if a function is missing, or if it is not clear where torch keeps a tensor's fields.
  static const TorchLibrary* find();
  static OplDType dtype_numbered(uint64_t scalar_type);

  // Null if torch has no such function.
  template <class Function>
  Function symbol(const char* name) const {
    return reinterpret_cast<Function>(dlsym(library_, name));
  }
  Handle handle_of(PyObject* tensor) const { return reinterpret_cast<Handle>(tensor) + impl_at_; }
  // Takes over a handle of torch's C interface.
  nb::object adopt(Handle handle) const;
  // Whether this thread's dispatcher sends every op to a tracer or a mode.
  bool has_tracing_keys() const;

  uint64_t dispatch_keys(PyObject* tensor) const { return words_of(tensor)[keys_at_]; }
  // Without that it has neither a need of gradients nor a tangent.
  bool is_known_to_autograd(PyObject* tensor) const { return words_of(tensor)[autograd_at_] != 0; }
  bool needs_grad(PyObject* tensor) const { return requires_grad_(impl_of(tensor)) && grad_is_enabled_(); }
  void bump_version(PyObject* tensor) const { bump_version_(handle_of(tensor)); }
  // False for a dtype that oploader lacks, and for more dimensions than a TensorImpl holds in itself.
  bool describe(PyObject* object, int32_t device_type, OplTensor& tensor) const;
  // On the CPU or a GPU's current stream. Sets the tensor's data. Null if torch fails.
  nb::object make_empty(OplTensor& tensor) const;

 private:
  bool calibrate();
  bool find_fields(nb::handle tensor);
  bool find_functions();
  const void* impl_of(PyObject* tensor) const { return *handle_of(tensor); }
  const uint64_t* words_of(PyObject* tensor) const { return static_cast<const uint64_t*>(impl_of(tensor)); }

  void* library_ = nullptr;
  uint64_t tracing_keys_ = 0;
  int impl_at_ = -1;  // in words
  int keys_at_ = -1;
  int geometry_at_ = -1;
  int autograd_at_ = -1;
  bool (*grad_is_enabled_)() = nullptr;
  bool (*requires_grad_)(const void* impl) = nullptr;
  void (*bump_version_)(Handle) = nullptr;
  PyObject* (*wrap_)(Handle) = nullptr;
  // torch's stable C interface, which unlike its DLPack support is the same in every release.
  int (*get_data_)(Handle, void** data) = nullptr;
  int (*get_device_)(Handle, int32_t* index) = nullptr;
  int (*make_empty_)(int64_t rank, const int64_t* shape, const int64_t* strides, int32_t dtype, int32_t device_type,
                     int32_t device, Handle* made) = nullptr;
  int (*release_)(Handle) = nullptr;
};

}  // namespace opl::python
