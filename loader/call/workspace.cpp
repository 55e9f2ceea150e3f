#include "call/workspace.h"

#include "call/arguments.h"

namespace opl {

void* allocate_workspace(size_t bytes) {
  const RunningCall* call = RunningCall::innermost;
  auto size = static_cast<int64_t>(bytes);
  if (!call || !call->caller_.allocate || size <= 0) return nullptr;
  OplTensor tensor{nullptr, call->device_, 1, kU8.dlpack(), &size, nullptr, 0};
  return call->caller_.allocate(call->caller_.user, -1, &tensor) == 0 ? address_of(tensor) : nullptr;
}

}  // namespace opl
