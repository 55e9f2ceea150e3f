#include "call.h"

#include <cstring>

#include "memory.h"

namespace opl::python {
namespace {

const char* utf8(PyObject* text) {
  Py_ssize_t size = 0;
  const char* bytes = PyUnicode_AsUTF8AndSize(text, &size);
  if (!bytes) throw nb::python_error();
  if (std::strlen(bytes) != static_cast<size_t>(size)) throw Refusal{"holds a NUL character"};
  return bytes;
}

// The names that a dictionary keeps alive for good, by the framework's dtype.
const char* dtype_text(PyObject* dtype) {
  static PyObject* const names = PyDict_New();
  PyObject* name = PyDict_GetItem(names, dtype);
  if (name) return utf8(name);
  const nb::object found = python_helper("dtype_name")(nb::handle(dtype));
  if (found.is_none()) return nullptr;
  if (PyDict_SetItem(names, dtype, found.ptr()) != 0) throw nb::python_error();
  return utf8(found.ptr());
}

void* stream_handle(PyObject* stream) {
  const nb::object number =
      PyLong_Check(stream) ? nb::borrow(stream) : python_helper("stream_handle")(nb::handle(stream));
  if (number.is_none()) throw Refusal{"must be a stream or its handle as an int, not " + type_name(stream)};
  void* handle = PyLong_AsVoidPtr(number.ptr());
  if (PyErr_Occurred()) throw nb::python_error();
  return handle;
}

void bump_paddle_version(PyObject* tensor) {
  static PyObject* const method = PyUnicode_InternFromString("_bump_inplace_version");
  const nb::error_scope pending;
  Py_XDECREF(PyObject_VectorcallMethod(method, &tensor, 1, nullptr));
}

}  // namespace

Call::Call(const Signature& signature, PyObject* const* arguments, size_t positional, PyObject* keywords)
    : signature_(signature),
      caller_{.size = sizeof caller_,
              .user = static_cast<Interpreter*>(this),
              .stream = nullptr,
              .backend = nullptr,
              .allocate = allocate,
              .busy = busy,
              .interrupted = interrupted,
              .progress = nullptr,
              .reference = nullptr,
              .alignment = 0} {
  const OplOpInfo& info = *signature.info;
  if (positional > info.count)
    fail("it takes at most " + std::to_string(info.count) + " arguments, not " + std::to_string(positional));
  const char* subject = "a keyword";
  try {
    if (keywords) {
      for (size_t i = 0; i < info.count; ++i) objects_[i] = i < positional ? arguments[i] : nullptr;
      place_keywords(arguments + positional, keywords);
    }
    for (size_t i = 0; i < info.count; ++i) {
      if (!keywords) objects_[i] = i < positional ? arguments[i] : nullptr;
      subject = info.arguments[i].name;
      if (!objects_[i] || objects_[i] == Py_None) {
        const bool means_default = info.arguments[i].default_value.kind == OPL_VALUE_TEXT;
        values_[i].kind = objects_[i] && !means_default ? OPL_VALUE_NONE : OPL_VALUE_OMITTED;
      } else if (info.arguments[i].kind == OPL_VALUE_TENSOR) {
        read_tensor(i);
      } else {
        read_scalar(i);
      }
    }
    subject = "stream";
    if (stream_ || (framework_ && tensors_[first_tensor_].device.type != OPL_DEVICE_CPU)) find_stream();
  } catch (const Refusal& refusal) {
    fail(subject + (" " + refusal.problem));
  }
}

void Call::fail(const std::string& message) const {
  raise(OPL_ARGUMENT_ERROR, signature_.info->name + (": " + message));
}

void Call::place_keywords(PyObject* const* values, PyObject* keywords) {
  const size_t count = signature_.info->count;
  for (Py_ssize_t k = 0, given = PyTuple_Size(keywords); k < given; ++k) {
    PyObject* keyword = PyTuple_GetItem(keywords, k);
    size_t i = 0;
    // Keywords in source code are interned, as our names are.
    while (i < count + 2 && signature_.names[i].ptr() != keyword) ++i;
    if (i == count + 2) {
      for (i = 0; i < count + 2 && PyUnicode_Compare(signature_.names[i].ptr(), keyword) != 0;) ++i;
    }
    if (i == count + 2) {
      std::string names;
      for (const nb::object& name : signature_.names) names += (names.empty() ? "" : ", ") + text_of(name);
      fail("it has no argument '" + text_of(keyword) + "'; it takes " + names);
    }
    if (i < count) {
      if (objects_[i]) fail(text_of(keyword) + " is given twice");
      objects_[i] = values[k];
    } else if (values[k] == Py_None) {
      continue;
    } else if (i == count) {
      stream_ = values[k];
    } else {
      if (!PyUnicode_Check(values[k])) fail("backend must be a plugin's name");
      caller_.backend = utf8(values[k]);
    }
  }
}

void Call::read_tensor(size_t position) {
  PyObject* object = objects_[position];
  Framework& framework = framework_of(object);
  if (framework.access == Framework::Access::None) {
    if (framework.refusal) throw Refusal{framework.refusal};
    throw Refusal{
        "must be a tensor, not " + type_name(object) + " (" + signature_.info->arguments[position].declaration + ")" +
        (framework.package == "builtins"
             ? ""
             : "; that type has neither __dlpack__ nor a buffer, so convert it or upgrade " + framework.package)};
  }
  if (!framework_ || framework_->family == 0) {
    framework_ = &framework;
    first_tensor_ = position;
    if (framework.kind == Framework::Kind::Torch) caller_.alignment = kTorchAlignment;
  } else if (framework.family != framework_->family && framework.family != 0) {
    throw Refusal{"is from " + framework.package + ", but " + signature_.info->arguments[first_tensor_].name +
                  " is from " + framework_->package + "; convert one, as from_dlpack() does without a copy"};
  }
  const auto [versioned, described] = framework.kind == Framework::Kind::Torch
                                          ? read_torch_tensor(object, tensors_[position], may_have_tangent_)
                                          : TorchTensor{framework.kind == Framework::Kind::Paddle, false};
  if (versioned && (signature_.info->arguments[position].flags & OPL_ARGUMENT_WRITTEN) != 0)
    versioned_ |= uint64_t{1} << position;
  const uint32_t flags =
      described ? 0 : reader_.read(framework, object, stream_, tensors_[position], strides_[position]);
  values_[position] = {OPL_VALUE_TENSOR, flags, {&tensors_[position]}};
}

void Call::read_scalar(size_t position) {
  PyObject* object = objects_[position];
  OplValue& value = values_[position];
  const OplArgumentInfo& argument = signature_.info->arguments[position];
  if (PyFloat_Check(object)) {
    value.kind = OPL_VALUE_FLOAT;
    value.as.real = PyFloat_AsDouble(object);
  } else if (PyLong_CheckExact(object) || PyLong_Check(object)) {
    int overflow = 0;
    value.kind = OPL_VALUE_INT;
    value.as.integer = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow != 0) throw Refusal{"does not fit a signed 64-bit integer"};
  } else if (const char* text = PyUnicode_Check(object)           ? utf8(object)
                                : argument.kind == OPL_VALUE_TEXT ? dtype_text(object)
                                                                  : nullptr) {
    value.kind = OPL_VALUE_TEXT;
    value.as.text = text;
  } else if (nb::object plain = python_helper("plain_number")(nb::handle(object)); !plain.is_none()) {
    objects_[position] = plain.ptr();
    reader_.keep(std::move(plain));
    read_scalar(position);
  } else {
    throw Refusal{"cannot be a " + type_name(object) + " (" + argument.declaration + ")"};
  }
}

// At every call: the current stream is the framework's to change.
void Call::find_stream() {
  const OplDevice device = framework_ ? tensors_[first_tensor_].device : OplDevice{OPL_DEVICE_CPU, 0};
  if (device.type != OPL_DEVICE_CPU) {
    // The tables of torch and Paddle know only the streams of those two.
    const bool table_knows = framework_->exchange && (framework_->kind == Framework::Kind::Other ||
                                                      device.type == dlpack::kCuda || device.type == dlpack::kRocm);
    if (!table_knows) {
      ask_adapter_for_place();
    } else if (!stream_ && framework_->exchange->current_stream(device.type, device.id, &caller_.stream) != 0) {
      throw nb::python_error();
    }
  }
  if (stream_) caller_.stream = stream_handle(stream_);
}

void Call::ask_adapter_for_place() {
  const OplDevice device = tensors_[first_tensor_].device;
  nb::dict tensors;
  for (size_t i = 0; i < signature_.info->count; ++i) {
    if (values_[i].kind == OPL_VALUE_TENSOR && tensors_[i].device.type == device.type)
      tensors[signature_.names[i]] = nb::handle(objects_[i]);
  }
  nb::object place = framework_->adapter().attr("locate")(tensors, device.id);
  if (!stream_) {
    if (place[0].is_none()) throw Refusal{"must be given, since the framework's current one has no known handle"};
    caller_.stream = stream_handle(place[0].ptr());
  }
  if (!caller_.backend && !place[1].is_none()) caller_.backend = utf8(place[1].ptr());
  reader_.keep(std::move(place));
}

nb::object Call::new_through_adapter(OplTensor& tensor, bool is_scratch) {
  static PyObject* const for_outputs = PyUnicode_InternFromString("empty");
  static PyObject* const for_scratch = PyUnicode_InternFromString("scratch");
  PyObject* const method = is_scratch ? for_scratch : for_outputs;
  const nb::object shape = nb::steal(PyTuple_New(tensor.ndim));
  for (int k = 0; k < tensor.ndim; ++k) PyTuple_SetItem(shape.ptr(), k, PyLong_FromLongLong(tensor.shape[k]));
  const nb::str dtype(opl_dtype_name(tensor.dtype));
  Framework& like = framework_ ? *framework_ : find_framework(Py_TYPE(Py_None));
  PyObject* arguments[] = {like.adapter().ptr(), framework_ ? objects_[first_tensor_] : Py_None, shape.ptr(),
                           dtype.ptr(), stream_ ? stream_ : Py_None};
  nb::object made = nb::steal(PyObject_VectorcallMethod(method, arguments, std::size(arguments), nullptr));
  if (!made.is_valid()) throw nb::python_error();
  owns_scratch_ = owns_scratch_ || (is_scratch && is_memory(made));
  OplTensor described;
  int64_t strides[OPL_MAX_RANK];
  try {
    reader_.read_new(made.ptr(), stream_, described, strides);
  } catch (const Refusal& refusal) {
    fail("a new tensor " + refusal.problem);
  }
  tensor.data = described.data;
  tensor.byte_offset = described.byte_offset;
  return made;
}

int Call::allocate(void* user, int32_t argument, OplTensor* tensor) {
  Call& call = *static_cast<Call*>(static_cast<Interpreter*>(user));
  return call.in_callback([&] {
    const Framework* like = call.framework_;
    nb::object made;
    if (like && like->access == Framework::Access::NumPy) made = new_numpy_array(*tensor);
    if (like && like->kind == Framework::Kind::Torch && !call.stream_)
      made = new_torch_tensor(call.objects_[call.first_tensor_], *tensor);
    if (!made.is_valid()) made = call.new_through_adapter(*tensor, argument < 0);
    if (argument < 0) {
      call.reader_.keep(std::move(made));
    } else {
      call.objects_[argument] = made.release().ptr();
      call.allocated_ |= uint64_t{1} << argument;
    }
    return 0;
  });
}

Call::~Call() {
  for (; allocated_ != 0; allocated_ &= allocated_ - 1) Py_DECREF(objects_[__builtin_ctzll(allocated_)]);
}

void Call::wait_for_stream() {
  busy(caller_.user, 1);
  const OplStatus status = opl_synchronize(tensors_[first_tensor_].device, &caller_);
  busy(caller_.user, 0);
  check(status);
}

// JAX cannot be told of work on a stream, so its inputs must be read and its outputs written before it has them.
void Call::hand_outputs_over() {
  wait_for_stream();
  for (uint64_t left = allocated_; left != 0; left &= left - 1) {
    PyObject*& output = objects_[__builtin_ctzll(left)];
    Py_DECREF(std::exchange(output, framework_->adapter().attr("adopt")(nb::handle(output)).release().ptr()));
  }
}

PyObject* Call::run(PyObject* name) {
  using Kind = Framework::Kind;
  const Kind kind = framework_ ? framework_->kind : Kind::Other;
  if (kind == Kind::Torch && is_being_recorded()) throw BeingTraced();
  const ProfilerRange range(kind == Kind::Torch ? name : nullptr);
  const OplStatus status = pass_to(opl_call);
  // Whatever the status: a kernel may refuse a value half way.
  for (uint64_t left = versioned_; left != 0; left &= left - 1) {
    const auto bump_version = kind == Kind::Torch ? bump_torch_version : bump_paddle_version;
    bump_version(objects_[__builtin_ctzll(left)]);
  }
  check(status);
  if (kind == Kind::Jax && (allocated_ != 0 || tensors_[first_tensor_].device.type != OPL_DEVICE_CPU)) {
    hand_outputs_over();
  } else if (owns_scratch_) {
    wait_for_stream();
  }
  const size_t outputs = signature_.info->count - signature_.first_output;
  if (outputs <= 1) return Py_NewRef(outputs == 0 ? Py_None : objects_[signature_.first_output]);
  PyObject* tuple = PyTuple_New(static_cast<Py_ssize_t>(outputs));
  for (size_t i = 0; tuple && i < outputs; ++i)
    PyTuple_SetItem(tuple, i, Py_NewRef(objects_[signature_.first_output + i]));
  return tuple;
}

}  // namespace opl::python
