#include "torch.h"

#include <dlfcn.h>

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
  void (*describe)(const void* const* impl, OplTensor* tensor) = nullptr;  // since torch 2.10
  bool usable = false;
  bool tried = false;
};

struct VettedKeys {
  uint64_t keys;
  bool versioned;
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
  const auto words = static_cast<int>(Py_TYPE(tensor.ptr())->tp_basicsize / sizeof(uint64_t));
  shortcuts.impl_at = position_of(nb::cast<uint64_t>(tensor.attr("_cdata")), tensor.ptr(), words);
  if (shortcuts.impl_at < 0) return;
  shortcuts.keys_at =
      position_of(nb::cast<uint64_t>(keys.attr("raw_repr")()), impl_of(tensor.ptr()), kWordsInTensorImpl);
  shortcuts.usable = shortcuts.keys_at >= 0 && find(shortcuts.grad_is_enabled, "_ZN3c108GradMode10is_enabledEv") &&
                     find(shortcuts.requires_grad, "_ZNK3c1010TensorImpl13requires_gradEv") &&
                     find(shortcuts.bump_version, "_ZN5torch8autograd4impl12bump_versionERKN2at6TensorE");
  if (shortcuts.usable) find(shortcuts.describe, "_ZN2at17toDLPackNonOwningERKNS_6TensorEP8DLTensor");
}

[[noreturn]] void refuse_grad() {
  throw Refusal{
      "requires grad, and ops have no gradients; call under torch.no_grad() or torch.inference_mode(), or detach it"};
}

[[gnu::noinline]] bool check_through_python(nb::handle tensor) {
  constexpr std::pair<const char*, const char*> kRefused[] = {
      {"Python",
       "is a subclass, such as a fake or distributed tensor, whose values are not in its own memory; pass a plain "
       "tensor"},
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
  for (const auto& [key, problem] : kRefused) {
    if (names.find(key) != std::string::npos) throw Refusal{problem};
  }
  const bool versioned = names.find("ADInplaceOrView") != std::string::npos;
  if (!shortcuts.tried) find_shortcuts(tensor, keys);
  if (shortcuts.usable) vetted.push_back({word(impl_of(tensor.ptr()), shortcuts.keys_at), versioned});
  if (nb::cast<bool>(tensor.attr("requires_grad")) && nb::cast<bool>(torch().attr("is_grad_enabled")())) refuse_grad();
  return versioned;
}

}  // namespace

bool check_torch_tensor(PyObject* tensor) {
  for (const VettedKeys& known : vetted) {
    const void* impl = impl_of(tensor);
    if (known.keys != word(impl, shortcuts.keys_at)) continue;
    if (shortcuts.requires_grad(impl) && shortcuts.grad_is_enabled()) refuse_grad();
    return known.versioned;
  }
  return check_through_python(tensor);
}

bool describe_torch_tensor(PyObject* object, OplTensor& tensor) {
  if (!shortcuts.describe) return false;
  try {
    const void* impl = impl_of(object);
    shortcuts.describe(&impl, &tensor);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

void bump_torch_version(PyObject* tensor) {
  if (shortcuts.usable) {
    const void* impl = impl_of(tensor);
    shortcuts.bump_version(&impl);
  } else {
    torch().attr("autograd").attr("graph").attr("increment_version")(nb::handle(tensor));
  }
}

}  // namespace opl::python
