#include "verify/host_tensor.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "support/small_float.h"

namespace opl {
namespace {

// Calls `visit` with a value of the dtype's C++ type.
template <class Visit>
void with_type(DType dtype, Visit visit) {
  const auto by_size = [&](auto one, auto two, auto four, auto eight) {
    dtype.bytes() == 1 ? visit(one) : dtype.bytes() == 2 ? visit(two) : dtype.bytes() == 4 ? visit(four) : visit(eight);
  };
  switch (dtype.code()) {
    case OPL_INT:
      return by_size(int8_t{}, int16_t{}, int32_t{}, int64_t{});
    case OPL_FLOAT:
      return by_size(Half{}, Half{}, float{}, double{});
    case OPL_BFLOAT:
      return visit(BFloat16{});
    case OPL_F8E4M3:
      return visit(Float8E4M3{});
    case OPL_F8E4M3FNUZ:
      return visit(Float8E4M3Fnuz{});
    case OPL_F8E5M2:
      return visit(Float8E5M2{});
    case OPL_F8E5M2FNUZ:
      return visit(Float8E5M2Fnuz{});
    default:
      return by_size(uint8_t{}, uint16_t{}, uint32_t{}, uint64_t{});
  }
}

}  // namespace

HostTensor::HostTensor(DType dtype, const Layout& dense) : dtype(dtype), layout(dense) {
  layout.element_bytes = dtype.bytes();
  layout.make_dense();
  bytes.resize(layout.end_byte);
}

long double HostTensor::get(int64_t index) const {
  long double value = 0;
  with_type(dtype, [&](auto element) {
    std::memcpy(&element, bytes.data() + index * sizeof element, sizeof element);
    value = element;
  });
  return value;
}

void HostTensor::set(int64_t index, long double value) {
  with_type(dtype, [&]<class Element>(Element element) {
    if constexpr (std::is_integral_v<Element>) {
      value = std::clamp<long double>(value, std::numeric_limits<Element>::min(),
                                      dtype == kBool ? 1 : std::numeric_limits<Element>::max());
    }
    element = static_cast<std::conditional_t<std::is_class_v<Element>, float, Element>>(value);
    std::memcpy(bytes.data() + index * sizeof element, &element, sizeof element);
  });
}

HostTensor HostTensor::converted(DType to) const {
  HostTensor result(to, layout);
  for (int64_t i = 0; i < size(); ++i) result.set(i, get(i));
  return result;
}

std::string HostTensor::index_text(int64_t index) const {
  std::vector<int64_t> indices(layout.ndim);
  for (int k = 0; k < layout.ndim; ++k) indices[k] = index / layout.strides[k] % layout.shape[k];
  return cat('[', join(indices), ']');
}

}  // namespace opl
