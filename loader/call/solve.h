// The first stage of planning: from a call's arguments to the op's types and sizes.
#pragma once

#include <span>

#include "call/arguments.h"
#include "call/layout.h"
#include "oploader/plugin.h"

namespace opl {

// One tensor of a call.
struct View {
  enum class State : uint8_t {
    Absent,
    Given,
    Pending,  // an output or scratch that is yet to be allocated, and will be dense
  };

  State state;
  DType dtype;
  Layout layout;
  Collapsed collapsed;

  bool has_elements() const { return state != State::Absent && layout.elements != 0; }
};

// A call's arguments matched with the op's declarations. Whatever disagrees is an argument error.
class Solution {
 public:
  // `new_alignments`, by argument, are those to suppose of outputs that are left out; if it is empty, the best.
  Solution(const Op& op, Arguments arguments, const OplFacts& facts, std::span<const int64_t> new_alignments);
  // For making up a call: every tensor is pending, and its shape follows from `values`.
  Solution(const Op& op, const Values& values);

  const Op& op() const { return op_; }
  const View& view(int argument) const { return views_[argument]; }
  Values& values() { return values_; }
  // Works out the shape of an output or of scratch.
  void make_pending(int argument, int64_t alignment = kAllocatedAlignment);

 private:
  void solve_types(Arguments arguments);
  void check_type(int position, DType dtype) const;
  void read_scalar(int position, const OplValue& value);
  void read_tensor(int position, const OplValue& value);
  void solve_sizes(Arguments arguments);
  int64_t solve_dimension(const ValueSource& source);
  void check_sizes(int position);
  void set_properties(int position, int64_t alignment);
  void check_requirements();
  int leading_count(int position) const;
  int star_giver(int slot) const;
  std::string evidence(const Expression& expression, int position);

  const Op& op_;
  Values values_;
  int16_t givers_[kMostSlots];  // the argument that gave each known size or type
  // Left uninitialised, as only the first few are used.
  union {
    View views_[OPL_MAX_ARGUMENTS];
  };
};

}  // namespace opl
