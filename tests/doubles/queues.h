// The devices of the stand-in runtimes that do run kernels. Work waits on its stream until that is synchronised, and
// freed memory is overwritten, so that a missing wait or an early free gives wrong results.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>

#include "double.h"

namespace stand_in {

class Machine {
 public:
  void* allocate(int device, size_t bytes) {
    const std::lock_guard lock(mutex_);
    void* address = std::memset(std::aligned_alloc(256, (bytes + 255) / 256 * 256), 0xFF, bytes);
    blocks_[static_cast<char*>(address)] = {device, bytes};
    return address;
  }

  // The memory is not reused.
  bool release(void* address) {
    const std::lock_guard lock(mutex_);
    const auto block = blocks_.find(static_cast<char*>(address));
    if (block == blocks_.end()) return false;
    std::memset(address, 0xFF, block->second.bytes);
    blocks_.erase(block);
    return true;
  }

  bool holds(int device, const void* address, size_t bytes) {
    const std::lock_guard lock(mutex_);
    auto block = blocks_.upper_bound(static_cast<const char*>(address));
    if (block == blocks_.begin()) return false;
    --block;
    return block->second.device == device &&
           static_cast<const char*>(address) + bytes <= block->first + block->second.bytes;
  }

  // `work` throws to fault.
  void queue(int device, void* stream, std::function<void()> work) {
    const std::lock_guard lock(mutex_);
    queues_[{device, stream}].push_back(std::move(work));
  }

  // False if some work faulted.
  bool drain(int device, void* stream) {
    const std::lock_guard lock(mutex_);
    try {
      for (const auto& work : std::exchange(queues_[{device, stream}], {})) work();
      return true;
    } catch (const char* fault) {
      note("fault", fault);
      return false;
    }
  }

 private:
  struct Block {
    int device;
    size_t bytes;
  };

  std::recursive_mutex mutex_;
  std::map<const char*, Block> blocks_;
  std::map<std::pair<int, void*>, std::deque<std::function<void()>>> queues_;
};

inline Machine& machine() {
  static auto* const instance = new Machine;
  return *instance;
}

inline uintptr_t number(const void* stream) { return reinterpret_cast<uintptr_t>(stream); }

}  // namespace stand_in
