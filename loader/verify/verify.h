#pragma once

#include "runtime/op_set.h"

namespace opl {

enum class Verdict {
  Passed,
  Failed,
  Skipped,    // not reached
  Unchecked,  // there is nothing to compare with
};

struct ImplResult {
  std::string op;
  // These three are missing if no impl is for a device here.
  std::optional<std::string> target{};
  std::optional<int> ordinal{};
  std::optional<int> impl{};
  int cases = 0;
  Verdict status = Verdict::Skipped;
  std::string detail;
};

struct VerifyReport {
  bool ok = true;
  std::vector<ImplResult> results;
};

// Runs every impl on every device, or on one plugin's, and compares what it writes with a reference.
std::vector<ImplResult> verify_op(const LiveOp& op, const OplCaller& caller, const Plugin* only = nullptr);

// Of the named ops, or of all.
VerifyReport verify(OpSet& set, const Strings& ops, const OplCaller& caller);

}  // namespace opl
