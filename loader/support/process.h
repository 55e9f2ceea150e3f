#pragma once

#include <string>

#include "support/error.h"
#include "support/text.h"

namespace opl {

struct Command {
  Strings words;              // the first is a path: nothing is searched for, and no shell is involved
  Strings environment{};      // NAME=VALUE; empty keeps this process's
  bool own_group = false;     // whatever it starts is killed when it ends
  bool shows_output = false;  // its stderr is this process's, and not in the outcome
};

struct Outcome {
  std::string output;   // stdout and stderr
  std::string failure;  // empty on success; else "exited with status 1" or the like
  bool killed = false;  // by a signal, itself or as a shell in front of it reports
};

// If `poll` throws, the process is killed.
Outcome run(const Command& command, const Poll& poll = {});

// As one would type it into a shell.
std::string shell_text(const Strings& words);

// The executable that a shell would run for `name`, or an empty path.
std::filesystem::path find_program(const std::string& name);

}  // namespace opl
