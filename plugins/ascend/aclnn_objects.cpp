#include "ascend/aclnn_objects.h"

#include <algorithm>

#include "support/error.h"

namespace opl::plugin::ascend {
namespace {

struct AclDType {
  int code;
  int bits;
  int acl;
};

constexpr AclDType kDTypes[] = {
    {OPL_FLOAT, 32, 0},  {OPL_FLOAT, 16, 1}, {OPL_INT, 8, 2},      {OPL_INT, 32, 3},    {OPL_UINT, 8, 4},
    {OPL_INT, 16, 6},    {OPL_UINT, 16, 7},  {OPL_UINT, 32, 8},    {OPL_INT, 64, 9},    {OPL_UINT, 64, 10},
    {OPL_FLOAT, 64, 11}, {OPL_BOOL, 8, 12},  {OPL_BFLOAT, 16, 27}, {OPL_F8E5M2, 8, 35}, {OPL_F8E4M3, 8, 36},
};

// As torch_npu labels plain tensors, since that is what packages are tested with: NCL, NCHW, NCDHW, and else ND.
int format_of(int rank) { return rank == 3 ? 47 : rank == 4 ? 0 : rank == 5 ? 30 : 2; }

}  // namespace

int acl_dtype(OplDType dtype) {
  for (const AclDType& known : kDTypes) {
    if (known.code == dtype.code && known.bits == dtype.bits) return known.acl;
  }
  fail(OPL_ARGUMENT_ERROR, "CANN has no dtype for DLPack code ", int{dtype.code}, " with ", int{dtype.bits}, " bits");
}

ObjectCalls::ObjectCalls(const Cann& cann) {
  const Library library = cann.open(cann.library("libnnopbase.so", "for `kind: aclnn`"));
  const auto kind = [&](const std::string& name) {
    Kind found{library.get(("aclCreate" + name).c_str()), nullptr};
    library.get(("aclDestroy" + name).c_str(), found.destroy);
    return found;
  };
  tensor = kind("Tensor");
  scalar = kind("Scalar");
  tensor_list = kind("TensorList");
  int_array = kind("IntArray");
  float_array = kind("FloatArray");
  bool_array = kind("BoolArray");
}

Objects::~Objects() {
  for (const auto& [kind, object] : made_) kind->destroy(object);
}

template <class... Arguments>
void* Objects::make(const ObjectCalls::Kind& kind, Arguments... arguments) {
  void* object = reinterpret_cast<void* (*)(Arguments...)>(kind.create)(arguments...);
  if (!object) fail(OPL_DEVICE_ERROR, "CANN could not describe an argument of the op");
  return made_.emplace_back(&kind, object).second;
}

void* Objects::tensor(const OplTensor& tensor) {
  int64_t strides[OPL_MAX_RANK];
  int64_t dense = 1;
  int64_t span = 1;
  for (int k = tensor.ndim - 1; k >= 0; dense *= std::max<int64_t>(tensor.shape[k--], 1)) {
    strides[k] = tensor.strides && tensor.shape[k] > 1 ? tensor.strides[k] : dense;
    if (strides[k] < 0) fail(OPL_ARGUMENT_ERROR, "aclnn ops take no negative strides; pass a contiguous tensor");
    span += (tensor.shape[k] - 1) * strides[k];
  }
  if (std::count(tensor.shape, tensor.shape + tensor.ndim, 0) != 0) span = 0;
  return make(calls_.tensor, tensor.shape, static_cast<uint64_t>(tensor.ndim), acl_dtype(tensor.dtype), strides,
              int64_t{0}, format_of(tensor.ndim), &span, uint64_t{1},
              static_cast<char*>(tensor.data) + tensor.byte_offset);
}

void* Objects::scalar(OplParamType type, void* value) {
  return make(calls_.scalar, value, acl_dtype({type.code, static_cast<uint8_t>(8 * type.bytes), 1}));
}

void* Objects::tensor_list(std::span<const OplTensor* const> tensors) {
  std::vector<void*> items;
  for (const OplTensor* item : tensors) {
    if (item) items.push_back(tensor(*item));
  }
  void* list = make(calls_.tensor_list, items.data(), uint64_t{items.size()});
  // The list owns its tensors.
  made_.erase(made_.end() - 1 - std::ssize(items), made_.end() - 1);
  return list;
}

template <class Item>
void* Objects::array_of(const ObjectCalls::Kind& kind, std::span<void* const> values) {
  std::vector<Item> items;
  for (void* value : values) items.push_back(*static_cast<Item*>(value));
  return make(kind, items.data(), uint64_t{items.size()});
}

void* Objects::array(OplParamType type, std::span<void* const> values) {
  if (type.code == OPL_INT && type.bytes == 8) return array_of<int64_t>(calls_.int_array, values);
  if (type.code == OPL_FLOAT && type.bytes == 4) return array_of<float>(calls_.float_array, values);
  if (type.code == OPL_BOOL) return array_of<uint8_t>(calls_.bool_array, values);
  fail(OPL_MANIFEST_ERROR, "params: an aclnn op's lists hold tensors, i64, f32 or bool");
}

}  // namespace opl::plugin::ascend
