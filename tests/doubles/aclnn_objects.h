// What the stand-ins of libnnopbase and of the op libraries share.
#pragma once

#include <cstdint>
#include <vector>

namespace stand_in {

enum AclDType { kF32 = 0, kF16 = 1, kI64 = 9, kF64 = 11, kBF16 = 27 };

struct AclTensor {
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  int dtype;
  int format;
  int64_t storage;
  char* data;
};

struct AclScalar {
  double value;
  int dtype;
};

}  // namespace stand_in
