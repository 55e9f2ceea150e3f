#pragma once

#include <span>

#include "ascend/sdk.h"
#include "oploader/plugin.h"

namespace opl::plugin::ascend {

// An aclDataType. Fails with an argument error if there is none.
int acl_dtype(OplDType dtype);

// From libnnopbase.
struct ObjectCalls {
  struct Kind {
    void* create;
    int (*destroy)(const void* object);
  };

  explicit ObjectCalls(const Cann& cann);

  Kind tensor, scalar, tensor_list, int_array, float_array, bool_array;
};

// Makes the objects that an aclnn op takes, and destroys them when it goes.
class Objects {
 public:
  explicit Objects(const ObjectCalls& calls) : calls_(calls) {}
  Objects(const Objects&) = delete;
  ~Objects();

  void* tensor(const OplTensor& tensor);
  void* scalar(OplParamType type, void* value);
  // Absent tensors are left out.
  void* tensor_list(std::span<const OplTensor* const> tensors);
  void* array(OplParamType type, std::span<void* const> values);

 private:
  template <class... Arguments>
  void* make(const ObjectCalls::Kind& kind, Arguments... arguments);
  template <class Item>
  void* array_of(const ObjectCalls::Kind& kind, std::span<void* const> values);

  const ObjectCalls& calls_;
  std::vector<std::pair<const ObjectCalls::Kind*, void*>> made_;
};

}  // namespace opl::plugin::ascend
