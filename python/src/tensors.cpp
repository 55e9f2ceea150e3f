#include "tensors.h"

#include <string_view>

namespace opl::python {
namespace {

// From a format of the struct module.
OplDType buffer_dtype(const Py_buffer& buffer) {
  std::string_view format = buffer.format ? buffer.format : "B";
  if (format.starts_with('>') || format.starts_with('!')) throw Refusal{"is not in this machine's byte order"};
  if (format.find_first_of("@=<") == 0) format.remove_prefix(1);
  constexpr std::pair<std::string_view, uint8_t> kCodes[] = {
      {"bhilqn", OPL_INT}, {"BHILQN", OPL_UINT}, {"efd", OPL_FLOAT}, {"?", OPL_BOOL}};
  for (const auto& [letters, code] : kCodes) {
    if (format.size() == 1 && letters.find(format[0]) != std::string_view::npos)
      return {code, static_cast<uint8_t>(8 * buffer.itemsize), 1};
  }
  throw Refusal{"has the unsupported format '" + std::string(format) + "'"};
}

}  // namespace

void TensorReader::refuse_export(const nb::python_error& error) {
  if (!error.matches(PyExc_Exception)) throw error;
  const std::string reason = text_of(error.value());
  throw Refusal{"cannot be shared by its framework: " + reason.substr(0, reason.find('\n'))};
}

uint32_t TensorReader::read_slowly(Framework& framework, PyObject* object, PyObject* stream, OplTensor& tensor,
                                   int64_t* strides) {
  if (framework.access == Framework::Access::Described) {
    read_description(framework, object, tensor, strides);
    return 0;
  }
  if (framework.access == Framework::Access::Buffer) {
    if (!read_buffer(object, tensor, strides)) refuse_export(nb::python_error());
    return buffers_.front().readonly != 0 ? OPL_READ_ONLY : 0;
  }
  if (framework.kind != Framework::Kind::Jax) return read_capsule(framework, object, stream, tensor);
  // Its __dlpack__ takes a hundred times as long, but also serves GPUs and bf16.
  if (!read_buffer(object, tensor, strides)) {
    PyErr_Clear();
    read_capsule(framework, object, stream, tensor);
  }
  return OPL_READ_ONLY;
}

// Paddle's table refuses some devices, and slowly. Once it has, the adapter is asked for every tensor.
void TensorReader::recover(Framework& framework, PyObject* object, OplTensor& tensor, int64_t* strides) {
  const nb::python_error error;
  if (framework.kind != Framework::Kind::Paddle) refuse_export(error);
  read_description(framework, object, tensor, strides);
  if (tensor.device.type != OPL_DEVICE_CPU && tensor.data) framework.access = Framework::Access::Described;
}

void TensorReader::read_description(Framework& framework, PyObject* object, OplTensor& tensor, int64_t* strides) {
  try {
    const nb::object parts = framework.adapter().attr("describe")(nb::handle(object));
    const nb::object shape = parts[4];
    const nb::object steps = parts[5];
    tensor = {reinterpret_cast<void*>(nb::cast<uintptr_t>(parts[0])),
              {nb::cast<int32_t>(parts[1]), nb::cast<int32_t>(parts[2])},
              static_cast<int32_t>(nb::len(shape)),
              opl_dtype_named(text_of(parts[3]).c_str()),
              shapes_.emplace_front().data(),
              nb::len(steps) == nb::len(shape) ? strides : nullptr,
              0};
    if (tensor.dtype.bits == 0) throw Refusal{"has the unsupported dtype " + text_of(parts[3]) + "; convert it"};
    for (int k = 0; k < std::min<int>(tensor.ndim, OPL_MAX_RANK); ++k) {
      tensor.shape[k] = nb::cast<int64_t>(shape[k]);
      if (tensor.strides) strides[k] = nb::cast<int64_t>(steps[k]);
    }
  } catch (const nb::python_error& error) {
    refuse_export(error);
  }
}

bool TensorReader::read_buffer(PyObject* object, OplTensor& tensor, int64_t* strides) {
  Py_buffer& buffer = buffers_.emplace_front();
  if (PyObject_GetBuffer(object, &buffer, PyBUF_RECORDS_RO) != 0) {
    buffers_.pop_front();
    return false;
  }
  tensor = {buffer.buf, {OPL_DEVICE_CPU, 0}, buffer.ndim, buffer_dtype(buffer), buffer.shape, nullptr, 0};
  if (buffer.strides) set_strides(tensor, buffer.strides, strides);
  return true;
}

// The capsule is only borrowed: it stays unused, so its own destructor frees the description.
uint32_t TensorReader::read_capsule(Framework& framework, PyObject* object, PyObject* stream, OplTensor& tensor) {
  try {
    keep(framework.adapter().attr("export")(nb::handle(object), stream ? nb::handle(stream) : nb::none()));
  } catch (const nb::python_error& error) {
    refuse_export(error);
  }
  PyObject* capsule = kept_.front().ptr();
  if (PyCapsule_IsValid(capsule, "dltensor")) {
    tensor = *static_cast<OplTensor*>(PyCapsule_GetPointer(capsule, "dltensor"));
    // This older kind cannot say whether it may be written.
    return nb::cast<bool>(framework.adapter().attr("always_writable")) ? 0 : OPL_READ_ONLY;
  }
  const auto* managed = PyCapsule_IsValid(capsule, "dltensor_versioned")
                            ? static_cast<dlpack::Versioned*>(PyCapsule_GetPointer(capsule, "dltensor_versioned"))
                            : nullptr;
  if (!managed || managed->version.major != dlpack::kMajorVersion)
    throw Refusal{"does not export a tensor of DLPack version 1"};
  tensor = managed->tensor;
  return (managed->flags & (dlpack::kReadOnly | dlpack::kCopied)) != 0 ? OPL_READ_ONLY : 0;
}

}  // namespace opl::python
