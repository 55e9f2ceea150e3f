// In the style of kernels that were written for nvcc: the standard library, unannotated helpers, an enum argument.
#include <assert.h>
#include <stdint.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "detail/shapes.cuh"

static_assert(std::is_same_v<std::make_unsigned_t<int32_t>, uint32_t> && sizeof(std::int64_t) == 8);
static_assert(std::is_same_v<std::decay_t<const int (&)[3]>, const int*>);
static_assert(std::is_same_v<std::common_type_t<short, float, int>, float>);
static_assert(std::is_same_v<std::conditional_t<std::is_signed_v<char16_t>, int, float>, float>);
static_assert(std::is_same_v<std::make_index_sequence<5>, std::index_sequence<0, 1, 2, 3, 4>>);
static_assert(std::is_pointer_v<int* const> && !std::is_pointer_v<int> && std::is_enum_v<wild::Mode>);
static_assert(std::is_convertible_v<int, float> && std::is_trivially_copyable_v<wild::Mode>);
static_assert(std::numeric_limits<int8_t>::min() == INT8_MIN && std::numeric_limits<uint32_t>::max() == UINT_MAX);
static_assert(std::numeric_limits<int64_t>::lowest() == LLONG_MIN && std::numeric_limits<float>::max() == FLT_MAX);
static_assert(std::numeric_limits<float>::infinity() > FLT_MAX && -INFINITY < -FLT_MAX && 1 + FLT_EPSILON > 1);

namespace {
constexpr float kFloor = -INFINITY;

template <class T, std::enable_if_t<std::is_floating_point<T>::value, int> = 0>
T shaped(T value) {
  assert(!std::isnan(value));
  return std::clamp(std::sqrt(std::fabs(value)) + std::exp(T(0)), T(0), T(100));
}

template <std::size_t... kIndex>
float sum_of(const std::array<float, sizeof...(kIndex)>& values, std::index_sequence<kIndex...>) {
  return (values[kIndex] + ...);
}
}  // namespace

namespace wild {

// Each output is the sum or the greatest of kWidth values of sqrt(|x|) + 1, where x holds bf16 as its bits.
template <class Bits, Mode kMode, uint32_t kWidth>
__global__ void __launch_bounds__(64) reduce(float* __restrict__ out, const Bits* __restrict__ x, const uint32_t n) {
  static_assert(std::is_same_v<Bits, uint16_t>);
  const uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= ceil_div(n, kWidth)) return;
  std::array<float, kWidth> values;
  float greatest = kFloor;
  for (uint32_t k = 0; k < kWidth; ++k) {
    const uint32_t word = uint32_t{x[i * kWidth + k]} << 16;
    std::memcpy(&values[k], &word, sizeof word);
    values[k] = shaped(std::move(values[k]));
    greatest = std::max(greatest, values[k]);
  }
  out[i] = kMode == Mode::Sum ? sum_of(values, std::make_index_sequence<kWidth>()) : greatest;
}

}  // namespace wild
