#include "torch_library.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>

namespace opl::python {
namespace {

// By c10::ScalarType, whose numbers saved models rely on.
constexpr auto kDTypes = [] {
  constexpr uint8_t kKnown[][3] = {
      {0, OPL_UINT, 8},    {1, OPL_INT, 8},     {2, OPL_INT, 16},        {3, OPL_INT, 32},        {4, OPL_INT, 64},
      {5, OPL_FLOAT, 16},  {6, OPL_FLOAT, 32},  {7, OPL_FLOAT, 64},      {11, OPL_BOOL, 8},       {15, OPL_BFLOAT, 16},
      {23, OPL_F8E5M2, 8}, {24, OPL_F8E4M3, 8}, {25, OPL_F8E5M2FNUZ, 8}, {26, OPL_F8E4M3FNUZ, 8}, {27, OPL_UINT, 16},
      {28, OPL_UINT, 32},  {29, OPL_UINT, 64}};
  std::array<OplDType, 30> dtypes{};
  for (const auto& [number, code, bits] : kKnown) dtypes[number] = {code, bits, 1};
  return dtypes;
}();

int position_of(uint64_t wanted, const void* object, size_t words) {
  const auto* first = static_cast<const uint64_t*>(object);
  const uint64_t* found = std::find(first, first + words, wanted);
  return found == first + words ? -1 : static_cast<int>(found - first);
}

}  // namespace

const TorchLibrary* TorchLibrary::find(nb::handle tensor, nb::handle dispatch_keys) {
  constexpr size_t kWordsInTensorImpl = 26;
  static TorchLibrary torch;
  void* library = dlopen("libtorch_python.so", RTLD_LAZY | RTLD_NOLOAD);
  if (!library || !nb::hasattr(dispatch_keys, "raw_repr")) return nullptr;
  const auto words = nb::cast<size_t>(tensor.type().attr("__basicsize__")) / sizeof(uint64_t);
  torch.impl_at_ = position_of(nb::cast<uint64_t>(tensor.attr("_cdata")), tensor.ptr(), words);
  if (torch.impl_at_ < 0) return nullptr;
  const auto keys = nb::cast<uint64_t>(dispatch_keys.attr("raw_repr")());
  torch.keys_at_ = position_of(keys, torch.impl_of(tensor.ptr()), kWordsInTensorImpl);
  const auto get = [&]<class Function>(Function& function, const char* symbol) {
    return (function = reinterpret_cast<Function>(dlsym(library, symbol))) != nullptr;
  };
  // Older releases wrap a tensor that they take by value, which to the caller is the same.
  const bool found =
      torch.keys_at_ >= 0 && get(torch.grad_is_enabled_, "_ZN3c108GradMode10is_enabledEv") &&
      get(torch.requires_grad_, "_ZNK3c1010TensorImpl13requires_gradEv") &&
      get(torch.bump_version_, "_ZN5torch8autograd4impl12bump_versionERKN2at6TensorE") &&
      (get(torch.wrap_, "_Z16THPVariable_WrapRKN2at10TensorBaseE") ||
       get(torch.wrap_, "_Z16THPVariable_WrapN2at10TensorBaseE")) &&
      get(torch.get_data_, "aoti_torch_get_data_ptr") && get(torch.get_rank_, "aoti_torch_get_dim") &&
      get(torch.get_shape_, "aoti_torch_get_sizes") && get(torch.get_strides_, "aoti_torch_get_strides") &&
      get(torch.get_dtype_, "aoti_torch_get_dtype") && get(torch.get_device_, "aoti_torch_get_device_index") &&
      get(torch.make_empty_, "aoti_torch_empty_strided") && get(torch.release_, "aoti_torch_delete_tensor_object");
  get(torch.to_dlpack_, "_ZN2at17toDLPackNonOwningERKNS_6TensorEP8DLTensor");
  return found ? &torch : nullptr;
}

bool TorchLibrary::describe(PyObject* object, int32_t device_type, OplTensor& tensor) const {
  const Handle handle = handle_of(object);
  try {
    if (to_dlpack_) return to_dlpack_(handle, &tensor), true;
  } catch (const std::exception&) {
    return false;
  }
  int64_t rank = 0;
  int32_t dtype = 0;
  tensor = {nullptr, {device_type, 0}, 0, {}, nullptr, nullptr, 0};
  const int failed = get_data_(handle, &tensor.data) | get_rank_(handle, &rank) | get_shape_(handle, &tensor.shape) |
                     get_strides_(handle, &tensor.strides) | get_dtype_(handle, &dtype) |
                     (device_type == OPL_DEVICE_CPU ? 0 : get_device_(handle, &tensor.device.id));
  tensor.ndim = static_cast<int32_t>(rank);
  if (static_cast<size_t>(dtype) < kDTypes.size()) tensor.dtype = kDTypes[dtype];
  return failed == 0 && tensor.dtype.bits != 0;
}

nb::object TorchLibrary::make_empty(OplTensor& tensor) const {
  constexpr int32_t kTorchCpu = 0;
  constexpr int32_t kTorchCuda = 1;
  const auto dtype = std::find_if(kDTypes.begin(), kDTypes.end(), [&](OplDType known) {
    return known.code == tensor.dtype.code && known.bits == tensor.dtype.bits;
  });
  int64_t strides[OPL_MAX_RANK];
  int64_t stride = 1;
  for (int k = tensor.ndim; k-- > 0; stride *= std::max<int64_t>(tensor.shape[k], 1)) strides[k] = stride;
  Handle handle = nullptr;
  if (make_empty_(tensor.ndim, tensor.shape, strides, static_cast<int32_t>(dtype - kDTypes.begin()),
                  tensor.device.type == OPL_DEVICE_CPU ? kTorchCpu : kTorchCuda, tensor.device.id, &handle) != 0)
    return {};
  get_data_(handle, &tensor.data);
  PyObject* made = wrap_(handle);
  release_(handle);
  if (!made) throw nb::python_error();
  return nb::steal(made);
}

}  // namespace opl::python
