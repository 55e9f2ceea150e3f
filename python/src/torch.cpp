#include "torch.h"

#include <vector>

#include "torch_library.h"

namespace opl::python {
namespace {

struct VettedKeys {
  uint64_t keys;
  bool versioned;
  int32_t device_type;  // 0 for one that only torch's DLPack support can tell
};

const TorchLibrary* library = nullptr;  // without it, Python is asked each time
PyObject* plain_type = nullptr;
std::vector<VettedKeys> vetted;

nb::handle torch() { return imported_module("torch"); }

// A global of a module of torch.autograd that is read at every call.
class AutogradVariable {
 public:
  constexpr AutogradVariable(const char* module, const char* name) : module_(module), name_(name) {}

  PyObject* get() {
    if (!variables_) find();
    return PyDict_GetItemWithError(variables_, key_);
  }

 private:
  [[gnu::noinline]] void find() {
    key_ = PyUnicode_InternFromString(name_);
    variables_ = nb::object(torch().attr("autograd").attr(module_).attr("__dict__")).release().ptr();
  }

  const char* module_;
  const char* name_;
  PyObject* key_ = nullptr;
  PyObject* variables_ = nullptr;
};

constinit AutogradVariable profiler_is_enabled("profiler", "_is_profiler_enabled");
constinit AutogradVariable forward_level("forward_ad", "_current_level");

int32_t device_type_of(nb::handle tensor) {
  const std::string type = text_of(tensor.attr("device").attr("type"));
  return type == "cpu"                                   ? OPL_DEVICE_CPU
         : type != "cuda"                                ? 0
         : torch().attr("version").attr("hip").is_none() ? dlpack::kCuda
                                                         : dlpack::kRocm;
}

[[noreturn]] void refuse_grad() {
  throw Refusal{
      "requires grad, and ops have no gradients; call under torch.no_grad() or torch.inference_mode(), or detach it"};
}

void refuse_tangent(PyObject* tensor, bool& may_have_tangent) {
  static PyObject* const no_level = PyLong_FromLong(-1);  // Small integers are shared.
  may_have_tangent = forward_level.get() != no_level;
  if (!may_have_tangent) return;
  if (!torch().attr("autograd").attr("forward_ad").attr("unpack_dual")(nb::handle(tensor))[1].is_none())
    throw Refusal{"has a tangent, and ops have no derivatives; pass unpack_dual(x).primal"};
}

[[gnu::noinline]] bool check_through_python(nb::handle tensor) {
  constexpr std::pair<const char*, const char*> kRefused[] = {
      {"Python",
       "is a subclass, such as a fake or distributed tensor, whose values are not in its own memory; pass a plain "
       "tensor, or call the op through oploader.torch.register()"},
      {"Meta", "is a meta tensor, which has no memory"},
      {"Sparse", "is sparse; pass .to_dense()"},
      {"Mkldnn", "has an opaque layout; pass .to_dense()"},
      {"Nested", "is a nested tensor"},
      {"Quantized", "is a quantized tensor; pass .int_repr() or .dequantize()"},
      {"Negative", "is lazily negated; pass .resolve_neg()"},
      {"Conjugate", "is lazily conjugated; pass .resolve_conj()"},
      {"ZeroTensor", "is a zero tensor without memory; pass .clone()"},
      {"Func", "is wrapped by a torch.func transform or by functionalization, which ops do not support"},
      {"Batched", "is batched by vmap, which ops do not support"},
  };
  const nb::object keys = torch().attr("_C").attr("_dispatch_keys")(tensor);
  const std::string names = text_of(keys);
  if (names.find("Python") != std::string::npos && nb::cast<bool>(torch().attr("compiler").attr("is_compiling")()))
    throw BeingTraced();
  for (const auto& [key, problem] : kRefused) {
    if (names.find(key) != std::string::npos) throw Refusal{problem};
  }
  const bool versioned = names.find("ADInplaceOrView") != std::string::npos;
  if (!plain_type) {
    plain_type = torch().attr("Tensor").ptr();
    library = TorchLibrary::find();
  }
  if (library) vetted.push_back({library->dispatch_keys(tensor.ptr()), versioned, device_type_of(tensor)});
  if (nb::cast<bool>(tensor.attr("requires_grad")) && nb::cast<bool>(torch().attr("is_grad_enabled")())) refuse_grad();
  return versioned;
}

}  // namespace

bool is_being_recorded() {
  if (library && !library->has_tracing_keys()) return false;
  const nb::handle proxies = imported_module("torch.fx.experimental.proxy_tensor");
  return nb::cast<bool>(torch().attr("_C").attr("_is_tracing")()) ||
         (proxies && !proxies.attr("get_proxy_mode")().is_none());
}

TorchTensor read_torch_tensor(PyObject* object, OplTensor& tensor, bool& may_have_tangent) {
  for (const VettedKeys& known : vetted) {
    if (known.keys != library->dispatch_keys(object)) continue;
    if (library->is_known_to_autograd(object)) {
      if (library->needs_grad(object)) refuse_grad();
      if (may_have_tangent) refuse_tangent(object, may_have_tangent);
    }
    return {known.versioned, known.device_type != 0 && library->describe(object, known.device_type, tensor)};
  }
  const bool versioned = check_through_python(object);
  if (library) return read_torch_tensor(object, tensor, may_have_tangent);
  refuse_tangent(object, may_have_tangent);
  return {versioned, false};
}

nb::object new_torch_tensor(PyObject* like, OplTensor& tensor) {
  const int32_t type = tensor.device.type;
  const bool known_device = type == OPL_DEVICE_CPU || type == dlpack::kCuda || type == dlpack::kRocm;
  const bool is_plain = reinterpret_cast<PyObject*>(Py_TYPE(like)) == plain_type;
  return library && known_device && is_plain ? library->make_empty(tensor) : nb::object();
}

void bump_torch_version(PyObject* tensor) {
  if (library) {
    library->bump_version(tensor);
  } else {
    torch().attr("autograd").attr("graph").attr("increment_version")(nb::handle(tensor));
  }
}

void ProfilerRange::start(PyObject* name) {
  if (profiler_is_enabled.get() != Py_True) [[likely]]
    return;
  nb::object range = torch().attr("_C").attr("_profiler").attr("_RecordFunctionFast")(nb::handle(name));
  range.attr("__enter__")();
  range_ = range.release().ptr();
}

void ProfilerRange::end() {
  const nb::error_scope pending;
  Py_DecRef(PyObject_CallMethod(range_, "__exit__", "OOO", Py_None, Py_None, Py_None));
  Py_DecRef(range_);
}

}  // namespace opl::python
