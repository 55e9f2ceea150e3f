// The second stage of planning: from a solved call to an impl. It loads nothing and words nothing.
#pragma once

#include "call/solve.h"
#include "runtime/route.h"

namespace opl {

// Why an impl cannot take a call.
struct Misfit {
  enum class Reason : uint8_t {
    Target,          // the route says more
    When,            // its `when` is false
    NotOneStride,    // the leading dimensions of `argument` do not collapse
    NotTwoStrides,   // the same, although the step takes two strides
    NotDense,        // `dimension` of `argument` has a stride that the step is not told
    UnequalStrides,  // `slots` differ, although same() joins them
  };

  Reason reason;
  int argument = -1;
  int dimension = -1;
  std::pair<int, int> slots{};
};

struct Choice {
  const Route* route;
  std::bitset<kMostSteps> steps;  // those whose `when` holds
};

// Both also work out what the impl adds to the solution: its lets, and the shapes of its scratch.
std::optional<Misfit> find_misfit(const Route& route, Solution& solution);
// The first of the routes that fits.
std::optional<Choice> select(std::span<const Route> routes, Solution& solution);

}  // namespace opl
