#pragma once

#include "dispatch/op_set.h"
#include "store/record.h"

namespace opl {

// A variant that some target may need.
struct Wanted {
  Variant variant;
  Target target;
  Target build;
  int impl;  // its number
  bool optional;
};

struct WantedList {
  std::vector<Wanted> items;
  Strings gaps;  // constants that `prebuild` does not cover
  bool implemented = false;
};

// What `prebuild` asks of one op for one target.
WantedList prebuild_variants(const LiveOp& op, const Target& target);

// The variants that a name stands for on a target. Fails, with the reason, if it no longer applies.
std::vector<Wanted> named_variants(OpSet& set, const VariantName& name, const Target& target);

// The lines of records that belong to an op set.
std::vector<RecordLine> record_lines(const OpSet& set, const Strings& paths);

// The targets that were named, or else those of this machine's devices.
std::vector<Target> chosen_targets(const Strings& names);

// Checks what a call on this machine might never reach: every impl's source, and its keys against its plugin.
void check_whole_op(const LiveOp& op);

// Changes whenever the manifest or a source does.
std::string source_digest(OpSet& set);

}  // namespace opl
