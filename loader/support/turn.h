#pragma once

#include "support/error.h"
#include "support/files.h"

namespace opl {

// The turn to do one job, such as a build, that many threads and processes may want to do at once. Where locks cannot
// be had, or their holder shows no sign of life, the turn is taken anyway.
class Turn {
 public:
  // Waits. `lock_file` may be empty, which leaves only this process's threads to take turns.
  Turn(std::string name, fs::path lock_file, const Poll& poll);
  Turn(const Turn&) = delete;
  ~Turn();

  // Tells those who wait that the job goes on.
  void show_life() const;

 private:
  bool take_from_threads();
  void wait_for_threads(const Poll& poll);
  void wait_for_processes(const Poll& poll);
  void release_to_threads();

  std::string name_;
  fs::path lock_file_;
  File lock_;
};

}  // namespace opl
