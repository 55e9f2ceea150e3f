#pragma once

#include <cstdint>
#include <string>
#include <tuple>

#include "oploader/types.h"

namespace opl {

// Where a tensor's elements lie relative to its first.
struct Layout {
  int ndim;
  int element_bytes;
  int64_t shape[OPL_MAX_RANK];
  int64_t strides[OPL_MAX_RANK];
  int64_t elements;
  int64_t first_byte;  // the bytes touched lie in [first_byte, end_byte)
  int64_t end_byte;

  Layout() = default;
  // Copies only the dimensions in use.
  Layout(const Layout& other) { *this = other; }
  Layout& operator=(const Layout& other) {  // NOLINT(bugprone-unhandled-self-assignment)
    std::tie(ndim, element_bytes, elements, first_byte, end_byte) =
        std::tie(other.ndim, other.element_bytes, other.elements, other.first_byte, other.end_byte);
    for (int k = 0; k < ndim; ++k) std::tie(shape[k], strides[k]) = std::tie(other.shape[k], other.strides[k]);
    return *this;
  }

  // Each completes a layout whose ndim, element_bytes and shape are set, and is false if it cannot exist in memory.
  bool make_dense();
  bool set_strides(const int64_t* given);

  bool is_dense() const;
  std::string shape_text() const;
  std::string strides_text() const;
};

// A tensor as an impl sees it: a starred dimension's leading dimensions are one, and a dimension of size 1 has its
// dense stride.
struct Collapsed {
  int ndim;
  int64_t shape[OPL_MAX_RANK];
  int64_t strides[OPL_MAX_RANK];
  int levels;  // how many strides dimension 0 needs
  int64_t inner_rows;
  int64_t outer_stride;

  // `leading` dimensions become dimension 0; -1 if the tensor has no star.
  void collapse(const Layout& layout, int leading);
  int64_t dense_stride(int dimension) const {
    return dimension + 1 == ndim ? 1 : shape[dimension + 1] * strides[dimension + 1];
  }
};

}  // namespace opl
