#pragma once

#include <utility>

namespace opl {

// Guards all state that is filled in lazily. It is recursive and safe across fork(). It is not held while a
// driver starts, code loads, a source is read or a compiler runs, nor taken by a call whose code is loaded.
class StateLock {
 public:
  StateLock();
  StateLock(const StateLock&) = delete;
  ~StateLock();
};

// A map's value, which `make` provides outside the lock if it is missing. If two threads both make one, the first
// stays.
template <class Map, class Make>
const typename Map::mapped_type& find_or_make(Map& map, const typename Map::key_type& key, Make make) {
  {
    const StateLock lock;
    if (const auto found = map.find(key); found != map.end()) return found->second;
  }
  auto made = make();
  const StateLock lock;
  return map.emplace(key, std::move(made)).first->second;
}

// Makes other threads' forks wait, and keeps out nothing else: a child cannot use a library or a driver that was half
// loaded. Not to be made under the StateLock.
class NoFork {
 public:
  NoFork();
  NoFork(const NoFork&) = delete;
  ~NoFork();
};

}  // namespace opl
