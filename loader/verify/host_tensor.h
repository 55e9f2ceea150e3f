#pragma once

#include <string>

#include "call/layout.h"
#include "manifest/dtype.h"

namespace opl {

// A dense tensor in host memory whose elements are read and written as numbers, whatever the dtype.
struct HostTensor {
  HostTensor(DType dtype, const Layout& dense);

  int64_t size() const { return layout.elements; }
  // A long double holds every f64 and every 64-bit integer exactly.
  long double get(int64_t index) const;
  void set(int64_t index, long double value);
  HostTensor converted(DType to) const;
  std::string index_text(int64_t index) const;

  DType dtype;
  Layout layout;
  std::string bytes;
};

}  // namespace opl
