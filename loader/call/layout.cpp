#include "call/layout.h"

#include <algorithm>
#include <span>

#include "support/text.h"

namespace opl {
namespace {

// Far beyond any memory, and small enough that sums of a few never overflow.
constexpr int64_t kLargestSpan = int64_t{1} << 56;

bool multiply(int64_t a, int64_t b, int64_t& product) {
  return !__builtin_mul_overflow(a, b, &product) && product <= kLargestSpan && product >= -kLargestSpan;
}

}  // namespace

bool Layout::make_dense() {
  int64_t dense[OPL_MAX_RANK];
  int64_t stride = 1;
  for (int k = ndim - 1; k >= 0; --k) {
    dense[k] = stride;
    if (!multiply(stride, std::max<int64_t>(shape[k], 1), stride)) return false;
  }
  return set_strides(dense);
}

bool Layout::set_strides(const int64_t* given) {
  int64_t nonzero = 1;
  bool empty = false;
  first_byte = 0;
  end_byte = element_bytes;
  for (int k = 0; k < ndim; ++k) {
    strides[k] = given[k];
    int64_t reach = 0;
    empty = empty || shape[k] == 0;
    if (shape[k] < 0 || !multiply(nonzero, std::max<int64_t>(shape[k], 1), nonzero)) return false;
    if (shape[k] > 1 && !(multiply(given[k], shape[k] - 1, reach) && multiply(reach, element_bytes, reach)))
      return false;
    (reach < 0 ? first_byte : end_byte) += reach;
  }
  elements = empty ? 0 : nonzero;
  if (empty) first_byte = end_byte = 0;
  return true;
}

bool Layout::is_dense() const {
  int64_t stride = 1;
  for (int k = ndim - 1; k >= 0 && elements != 0; stride *= shape[k--]) {
    if (shape[k] != 1 && strides[k] != stride) return false;
  }
  return true;
}

std::string Layout::shape_text() const { return cat('[', join(std::span(shape, ndim)), ']'); }
std::string Layout::strides_text() const { return cat('[', join(std::span(strides, ndim)), ']'); }

void Collapsed::collapse(const Layout& layout, int leading) {
  const int first = leading < 0 ? 0 : 1;
  const int skipped = std::max(leading, 0);
  ndim = layout.ndim - skipped + first;
  for (int k = ndim - 1; k >= first; --k) {
    shape[k] = layout.shape[k - first + skipped];
    strides[k] = shape[k] <= 1 ? dense_stride(k) : layout.strides[k - first + skipped];
  }
  levels = 1;
  if (leading < 0) return;

  shape[0] = inner_rows = 1;
  strides[0] = outer_stride = dense_stride(0);
  // outer_stride ends as the second level's stride or, with one level, as the stride that would continue it.
  int64_t continuing = 0;
  for (int k = leading - 1; k >= 0; shape[0] *= layout.shape[k--]) {
    if (layout.shape[k] == 1 || layout.elements == 0) continue;
    if (shape[0] == 1) {
      strides[0] = layout.strides[k];
    } else if (layout.strides[k] != continuing && ++levels == 2) {
      outer_stride = layout.strides[k];
    }
    continuing = layout.strides[k] * layout.shape[k];
    if (levels > 1) continue;
    inner_rows *= layout.shape[k];
    outer_stride = continuing;
  }
}

}  // namespace opl
