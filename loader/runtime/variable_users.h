#pragma once

#include <set>

#include "store/artifact.h"

namespace opl {

// Each entry is compiled into code of its own, with its own copy of the source's variables. This keeps two entries
// from each taking their copy for the other's.
class VariableUsers {
 public:
  explicit VariableUsers(const Manifest& manifest) : manifest_(manifest) {}

  // Fails if another entry that was added has one of the same variables, and either may write it.
  void check(const Recipe& recipe, const Artifact& artifact, bool add);

 private:
  struct User {
    std::string op;
    std::string function;
    std::set<std::string> keys;  // two ops that have one in common share that code
    bool writes;
  };

  const Manifest& manifest_;
  std::map<std::pair<const Sources::Source*, std::string>, std::vector<User>> users_;
};

}  // namespace opl
