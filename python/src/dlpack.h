// DLPack's structs around a tensor, as of its version 1.2. A test compares them with dlpack.h.
#pragma once

#include "oploader/types.h"

namespace opl::dlpack {

constexpr uint32_t kMajorVersion = 1;
constexpr int32_t kCuda = 2;
constexpr int32_t kRocm = 10;
constexpr uint64_t kReadOnly = 1;
constexpr uint64_t kCopied = 2;

struct Version {
  uint32_t major;
  uint32_t minor;
};

// From before version 1.
struct Managed {
  OplTensor tensor;
  void* context;
  void (*deleter)(Managed*);
};

struct Versioned {
  Version version;
  void* context;
  void (*deleter)(Versioned*);
  uint64_t flags;
  OplTensor tensor;
};

// __dlpack_c_exchange_api__. Its functions return 0, or set a Python exception.
struct Exchange {
  Version version;
  Exchange* previous;
  void* allocate;
  void* to_managed;
  void* from_managed;
  int (*describe)(void* object, OplTensor* tensor);  // may be null
  int (*current_stream)(int32_t device_type, int32_t device_id, void** stream);
};

}  // namespace opl::dlpack
