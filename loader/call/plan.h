#pragma once

#include "call/bind.h"
#include "runtime/op_set.h"

namespace opl {

struct Call {
  const LiveOp& op;
  Arguments arguments;
  const OplCaller& caller;
};

// All that follows from a call's dtypes, shapes, strides and integers. What is left to do at each call depends on
// addresses, contents, floats or integers that reach only params. A plan's vectors keep their memory when it is made
// again for another call.
struct Plan {
  struct Tensor {
    int argument;
    DType dtype;
    Layout layout;
  };
  // A written tensor and another, by their positions in `tensors`.
  struct Pair {
    int written;
    int other;
    int64_t nearest;  // they are apart unless the other starts more than this and less than `farthest` bytes later
    int64_t farthest;
    int64_t cleared;  // a distance between those two at which they were found not to clash
  };
  struct Range {
    int tensor;
    int64_t least;
    int64_t most;
  };

  const Placement* placement = nullptr;
  // Outputs that the caller left out. If a call has any, they are all that is planned.
  std::vector<Tensor> outputs;
  std::vector<Tensor> tensors;  // those given that have elements
  std::vector<Tensor> scratch;
  std::vector<Pair> pairs;
  std::vector<Range> ranges;
  std::vector<std::pair<int, int64_t>> zeroed;  // an argument and its bytes
  std::vector<Launch> launches;                 // the first `launch_count` are current
  size_t launch_count = 0;
  bool slow = false;  // whether running it is worth telling the caller

  std::span<Launch> current_launches() { return {launches.data(), launch_count}; }
};

}  // namespace opl
