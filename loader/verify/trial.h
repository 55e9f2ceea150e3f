#pragma once

#include "runtime/op_set.h"
#include "verify/example.h"

namespace opl {

struct Trial {
  Example after;      // with what the op wrote
  std::string fault;  // a write where none belongs, if there was one
};

// Runs one impl (or with 0, the one that a call would choose) on guarded copies of the example's tensors. Outputs
// start as bytes of `filler`. Nothing if the impl does not fit the example.
std::optional<Trial> run_trial(const LiveOp& op, const Device& device, int impl, const Example& example, char filler,
                               const OplCaller& caller);

}  // namespace opl
