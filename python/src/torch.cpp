#include "torch.h"

#include <dlfcn.h>

#include <array>
#include <cstring>
#include <vector>

namespace opl::python {
namespace {

// Asking through Python would cost more than the rest of a call. So the first tensor shows where torch keeps a
// tensor's dispatch keys, and a few functions are found in its library. If any of that fails, Python is asked.
struct Shortcuts {
  int impl_at = -1;  // in words
  int keys_at = -1;
  bool (*grad_is_enabled)() = nullptr;
  bool (*requires_grad)(const void* impl) = nullptr;
  void (*bump_version)(const void* const* impl) = nullptr;
  // From torch's stable C interface, which unlike its DLPack support is the same in every release.
  int (*get_data)(const void* const* impl, void** data) = nullptr;
  int (*get_rank)(const void* const* impl, int64_t* rank) = nullptr;
  int (*get_shape)(const void* const* impl, int64_t** shape) = nullptr;
  int (*get_strides)(const void* const* impl, int64_t** strides) = nullptr;
  int (*get_dtype)(const void* const* impl, int32_t* dtype) = nullptr;
  int (*get_device)(const void* const* impl, int32_t* index) = nullptr;
  std::array<OplDType, 64> dtypes{};  // by torch's number
  bool usable = false;
  bool tried = false;
};

struct VettedKeys {
  uint64_t keys;
  bool versioned;
  int32_t device_type;  // 0 for one that only torch's DLPack support can tell
};

Shortcuts shortcuts;
std::vector<VettedKeys> vetted;

uint64_t word(const void* object, int position) {
  uint64_t value = 0;
  std::memcpy(&value, static_cast<const char*>(object) + position * sizeof value, sizeof value);
  return value;
}

const void* impl_of(PyObject* tensor) { return reinterpret_cast<const void* const*>(tensor)[shortcuts.impl_at]; }

int position_of(uint64_t wanted, const void* object, int words) {
  for (int position = 0; position < words; ++position) {
    if (word(object, position) == wanted) return position;
  }
  return -1;
}

nb::module_ torch() { return nb::module_::import_("torch"); }

void find_shortcuts(nb::handle tensor, nb::handle keys) {
  constexpr int kWordsInTensorImpl = 26;
  shortcuts.tried = true;
  void* library = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  if (!library || !nb::hasattr(keys, "raw_repr")) return;
  const auto find = [&](auto& function, const char* symbol) {
    return (function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(dlsym(library, symbol))) !=
           nullptr;
  };
  const auto words = static_cast<int>(nb::cast<size_t>(tensor.type().attr("__basicsize__")) / sizeof(uint64_t));
  shortcuts.impl_at = position_of(nb::cast<uint64_t>(tensor.attr("_cdata")), tensor.ptr(), words);
  if (shortcuts.impl_at < 0) return;
  shortcuts.keys_at =
      position_of(nb::cast<uint64_t>(keys.attr("raw_repr")()), impl_of(tensor.ptr()), kWordsInTensorImpl);
  shortcuts.usable = shortcuts.keys_at >= 0 && find(shortcuts.grad_is_enabled, "_ZN3c108GradMode10is_enabledEv") &&
                     find(shortcuts.requires_grad, "_ZNK3c1010TensorImpl13requires_gradEv") &&
                     find(shortcuts.bump_version, "_ZN5torch8autograd4impl12bump_versionERKN2at6TensorE");
  shortcuts.usable =
      shortcuts.usable && find(shortcuts.get_data, "aoti_torch_get_data_ptr") &&
      find(shortcuts.get_rank, "aoti_torch_get_dim") && find(shortcuts.get_shape, "aoti_torch_get_sizes") &&
      find(shortcuts.get_strides, "aoti_torch_get_strides") && find(shortcuts.get_dtype, "aoti_torch_get_dtype") &&
      find(shortcuts.get_device, "aoti_torch_get_device_index");
  for (int code = 0; code <= OPL_F8E5M2FNUZ; ++code) {
    for (int bits = 8; bits <= 64; bits *= 2) {
      const OplDType dtype{static_cast<uint8_t>(code), static_cast<uint8_t>(bits), 1};
      const char* name = opl_dtype_name(dtype);
      int32_t (*number)() = nullptr;
      if (name && find(number, (std::string("aoti_torch_dtype_") + name).c_str()))
        shortcuts.dtypes.at(number()) = dtype;
    }
  }
}

int32_t device_type_of(nb::handle tensor) {
  constexpr int32_t kCuda = 2;
  constexpr int32_t kRocm = 10;
  const std::string type = text_of(tensor.attr("device").attr("type"));
  return type == "cpu"                                   ? OPL_DEVICE_CPU
         : type != "cuda"                                ? 0
         : torch().attr("version").attr("hip").is_none() ? kCuda
                                                         : kRocm;
}

bool describe(const void* impl, int32_t device_type, OplTensor& tensor) {
  int64_t rank = 0;
  int32_t dtype = 0;
  tensor = {nullptr, {device_type, 0}, 0, {}, nullptr, nullptr, 0};
  const int failed = shortcuts.get_data(&impl, &tensor.data) | shortcuts.get_rank(&impl, &rank) |
                     shortcuts.get_shape(&impl, &tensor.shape) | shortcuts.get_strides(&impl, &tensor.strides) |
                     shortcuts.get_dtype(&impl, &dtype) |
                     (device_type == OPL_DEVICE_CPU ? 0 : shortcuts.get_device(&impl, &tensor.device.id));
  tensor.ndim = static_cast<int32_t>(rank);
  if (static_cast<size_t>(dtype) < shortcuts.dtypes.size()) tensor.dtype = shortcuts.dtypes[dtype];
  return failed == 0 && tensor.dtype.bits != 0;
}

[[noreturn]] void refuse_grad() {
  throw Refusal{
      "requires grad, and ops have no gradients; call under torch.no_grad() or torch.inference_mode(), or detach it"};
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
  if (!shortcuts.tried) find_shortcuts(tensor, keys);
  if (shortcuts.usable)
    vetted.push_back({word(impl_of(tensor.ptr()), shortcuts.keys_at), versioned, device_type_of(tensor)});
  if (nb::cast<bool>(tensor.attr("requires_grad")) && nb::cast<bool>(torch().attr("is_grad_enabled")())) refuse_grad();
  return versioned;
}

}  // namespace

TorchTensor read_torch_tensor(PyObject* object, OplTensor& tensor) {
  for (const VettedKeys& known : vetted) {
    const void* impl = impl_of(object);
    if (known.keys != word(impl, shortcuts.keys_at)) continue;
    if (shortcuts.requires_grad(impl) && shortcuts.grad_is_enabled()) refuse_grad();
    return {known.versioned, known.device_type != 0 && describe(impl, known.device_type, tensor)};
  }
  const bool versioned = check_through_python(object);
  return shortcuts.usable ? read_torch_tensor(object, tensor) : TorchTensor{versioned, false};
}

void bump_torch_version(PyObject* tensor) {
  if (shortcuts.usable) {
    const void* impl = impl_of(tensor);
    shortcuts.bump_version(&impl);
  } else {
    torch().attr("autograd").attr("graph").attr("increment_version")(nb::handle(tensor));
  }
}

void ProfilerRange::start(PyObject* name) {
  static PyObject* const flag = PyUnicode_InternFromString("_is_profiler_enabled");
  static PyObject* variables = nullptr;
  if (!variables) variables = nb::object(torch().attr("autograd").attr("profiler").attr("__dict__")).release().ptr();
  if (PyDict_GetItemWithError(variables, flag) != Py_True) [[likely]]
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
