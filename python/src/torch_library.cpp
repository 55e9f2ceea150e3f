#include "torch_library.h"

#include <algorithm>
#include <array>
#include <vector>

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

// A c10::impl::PODLocalDispatchKeySet, whose first word has the keys that the thread adds to every call.
constexpr const char* kLocalKeys = "_ZN3c104impl26raw_local_dispatch_key_setE";

constexpr size_t kWordsInTensorImpl = 26;

// The fields of a TensorImpl from its sizes to its dtype.
struct Geometry {
  static constexpr size_t kMostDimensions = 5;

  size_t rank;
  int64_t shape[kMostDimensions];
  int64_t strides[kMostDimensions];
  int64_t storage_offset;
  int64_t elements;
  uint16_t dtype;
};

int position_of(uint64_t wanted, const void* object, size_t words) {
  const auto* first = static_cast<const uint64_t*>(object);
  const uint64_t* found = std::find(first, first + words, wanted);
  return found == first + words ? -1 : static_cast<int>(found - first);
}

// Keeps modes and tracers from seeing, or replacing, the tensors that are made meanwhile.
class Unwatched {
 public:
  explicit Unwatched(uint64_t* included_keys) : keys_(*included_keys), saved_(std::exchange(keys_, 0)) {
    no_functions_.attr("__enter__")();
  }
  Unwatched(const Unwatched&) = delete;
  ~Unwatched() {
    Py_DecRef(PyObject_CallMethod(no_functions_.ptr(), "__exit__", "OOO", Py_None, Py_None, Py_None));
    keys_ = saved_;
  }

 private:
  nb::object no_functions_ = imported_module("torch").attr("_C").attr("DisableTorchFunction")();
  uint64_t& keys_;
  uint64_t saved_;
};

}  // namespace

const TorchLibrary* TorchLibrary::find() {
  static TorchLibrary torch;
  static bool is_whole = false;
  // Not under a static's guard: torch may release the interpreter's lock, and another thread would then wait with it.
  if (!is_whole) {
    TorchLibrary found;
    found.library_ = dlopen("libtorch_python.so", RTLD_LAZY | RTLD_NOLOAD);
    if (!found.library_ || !found.find_functions() || !found.calibrate()) return nullptr;
    torch = found;
    is_whole = true;
  }
  return &torch;
}

// On tensors of our own, since a caller's could have a size that looks like its keys.
bool TorchLibrary::calibrate() {
  const nb::handle torch = imported_module("torch");
  const nb::object bindings = torch.attr("_C");
  const nb::object key_set = bindings.attr("DispatchKeySet");
  if (!nb::hasattr(key_set, "raw_repr")) return false;
  const auto bits_of = [](nb::handle keys) { return nb::cast<uint64_t>(keys.attr("raw_repr")()); };
  for (const char* key : {"Tracer", "Python", "PreDispatch"})
    tracing_keys_ |= bits_of(key_set(bindings.attr("_dispatch_key_parse")(key)));

  const Unwatched unwatched(symbol<uint64_t*>(kLocalKeys));
  int64_t shape[] = {3, 7};
  OplTensor probe{nullptr, {OPL_DEVICE_CPU, 0}, 2, {OPL_FLOAT, 32, 1}, shape, nullptr, 0};
  const nb::object tensor = make_empty(probe);
  if (!tensor.is_valid() || !find_fields(tensor)) return false;
  keys_at_ = position_of(bits_of(bindings.attr("_dispatch_keys")(tensor)), words_of(tensor.ptr()), kWordsInTensorImpl);
  // The word must follow a change of the keys.
  bindings.attr("_set_neg")(tensor, true);
  return keys_at_ >= 0 && dispatch_keys(tensor.ptr()) == bits_of(bindings.attr("_dispatch_keys")(tensor));
}

// `tensor` is a new one of 3 by 7 floats.
bool TorchLibrary::find_fields(nb::handle tensor) {
  const auto object_words = nb::cast<size_t>(tensor.type().attr("__basicsize__")) / sizeof(uint64_t);
  impl_at_ = position_of(nb::cast<uint64_t>(tensor.attr("_cdata")), tensor.ptr(), object_words);
  if (impl_at_ < 0) return false;
  const uint64_t* words = words_of(tensor.ptr());
  for (size_t i = 0; i + sizeof(Geometry) / sizeof(uint64_t) <= kWordsInTensorImpl; ++i) {
    const auto& found = *reinterpret_cast<const Geometry*>(words + i);
    const bool fits = found.rank == 2 && found.shape[0] == 3 && found.shape[1] == 7 && found.strides[0] == 7 &&
                      found.strides[1] == 1 && found.elements == 21 && dtype_numbered(found.dtype).bits == 32;
    if (fits) geometry_at_ = static_cast<int>(i);
  }
  if (geometry_at_ < 0) return false;
  // It is the one pointer in front of those that appears when the tensor first needs gradients.
  const std::vector<uint64_t> before(words, words + geometry_at_);
  tensor.attr("requires_grad_")(true);
  int appeared = 0;
  for (int i = 0; i < geometry_at_; ++i) {
    if (before[i] != 0 || words[i] == 0) continue;
    autograd_at_ = i;
    ++appeared;
  }
  return appeared == 1;
}

bool TorchLibrary::find_functions() {
  const auto get = [&]<class Function>(Function& function, const char* name) {
    function = symbol<Function>(name);
    return function != nullptr;
  };
  // Older releases wrap a tensor that they take by value, which to the caller is the same.
  return symbol<void*>(kLocalKeys) && get(grad_is_enabled_, "_ZN3c108GradMode10is_enabledEv") &&
         get(requires_grad_, "_ZNK3c1010TensorImpl13requires_gradEv") &&
         get(bump_version_, "_ZN5torch8autograd4impl12bump_versionERKN2at6TensorE") &&
         (get(wrap_, "_Z16THPVariable_WrapRKN2at10TensorBaseE") ||
          get(wrap_, "_Z16THPVariable_WrapN2at10TensorBaseE")) &&
         get(get_data_, "aoti_torch_get_data_ptr") && get(get_device_, "aoti_torch_get_device_index") &&
         get(make_empty_, "aoti_torch_empty_strided") && get(release_, "aoti_torch_delete_tensor_object");
}

OplDType TorchLibrary::dtype_numbered(uint64_t scalar_type) {
  return scalar_type < kDTypes.size() ? kDTypes[scalar_type] : OplDType{};
}

bool TorchLibrary::has_tracing_keys() const {
  // dlsym() gives the calling thread's copy.
  static constinit thread_local const uint64_t* included = nullptr;
  if (!included) included = symbol<const uint64_t*>(kLocalKeys);
  return (*included & tracing_keys_) != 0;
}

nb::object TorchLibrary::adopt(Handle handle) const {
  PyObject* made = wrap_(handle);
  release_(handle);
  if (!made) throw nb::python_error();
  return nb::steal(made);
}

bool TorchLibrary::describe(PyObject* object, int32_t device_type, OplTensor& tensor) const {
  // The library only reads a tensor's shape and strides.
  auto& geometry = *reinterpret_cast<Geometry*>(const_cast<uint64_t*>(words_of(object)) + geometry_at_);
  const OplDType dtype = dtype_numbered(geometry.dtype);
  if (geometry.rank > Geometry::kMostDimensions || dtype.bits == 0) return false;
  tensor = {nullptr, {device_type, 0}, static_cast<int32_t>(geometry.rank), dtype, geometry.shape, geometry.strides, 0};
  // torch itself is asked for the address, since it may first have to copy memory that a lazy clone shares.
  const Handle handle = handle_of(object);
  return get_data_(handle, &tensor.data) == 0 &&
         (device_type == OPL_DEVICE_CPU || get_device_(handle, &tensor.device.id) == 0);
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
  return adopt(handle);
}

}  // namespace opl::python
