#pragma once

#include "runtime/op_set.h"
#include "store/record.h"

namespace opl {

// A variant that some target may need.
struct Wanted {
  Variant variant;
  std::shared_ptr<const Route> route;

  const Target& device() const { return route->targets.device; }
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
// None if the impl is not for that target.
std::vector<Wanted> typed_variants(OpSet& set, const std::string& text, const Target& target);

struct RecordedLines {
  std::vector<RecordLine> own;
  Strings misspelt;  // a sentence for each line that seems to be meant for the op set, but names another
};
RecordedLines record_lines(OpSet& set, const Strings& paths);

// The targets that were named, or else those of this machine's devices.
std::vector<Target> chosen_targets(const Strings& names);

// Checks what a call on this machine might never reach: every impl's source, and its keys against its plugin.
void check_whole_op(const LiveOp& op);

}  // namespace opl
