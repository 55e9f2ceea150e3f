#pragma once

#include <functional>

#include "plugin/reply.h"
#include "support/files.h"

namespace opl {

// One run of the worker, in a private folder, with a bare environment and a time limit.
struct WorkerJob {
  std::string subject;   // what it builds, for messages
  std::string compiler;  // likewise
  // Fills the folder, and returns the worker's words after it.
  std::function<Strings(const fs::path& folder)> prepare;
};

struct WorkerResult {
  OplStatus status;
  Reply reply;
  std::string output;  // the reply's error, and all that was printed
  fs::path folder;     // gone by now
};

// Tries each temporary folder in turn, since one may be full or failing. Fails if the worker gives no reply.
WorkerResult run_worker(const WorkerJob& job, const Poll& poll);

// As NAME=value: those without which the compiler wrappers of Nix, Spack and Cray do not work. A worker gets them, and
// they are part of a wrapper's identity.
Strings wrapper_variables();

}  // namespace opl
