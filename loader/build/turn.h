#pragma once

#include "support/error.h"
#include "support/files.h"

namespace opl {

// The turn to build one artifact, so that of all the threads and processes that want it only one does. It only saves
// work: where locks cannot be had, or their holder shows no sign of life, the turn is taken anyway.
class BuildTurn {
 public:
  // Waits. `lock_file` may be empty, which leaves only this process's threads to take turns.
  BuildTurn(std::string name, fs::path lock_file, const Poll& poll);
  BuildTurn(const BuildTurn&) = delete;
  ~BuildTurn();

  // Tells those who wait that the build goes on.
  void show_life() const;

 private:
  void wait_for_threads(const Poll& poll);
  void wait_for_processes(const Poll& poll);
  void release_to_threads();

  std::string name_;
  fs::path lock_file_;
  File lock_;
};

}  // namespace opl
