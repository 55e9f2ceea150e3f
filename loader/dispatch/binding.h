#pragma once

#include "dispatch/arguments.h"
#include "dispatch/layout.h"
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
class Binding {
 public:
  Binding(const Op& op, Arguments arguments, const OplFacts& facts);
  // For making up a call: every tensor is pending, and its shape follows from `values`.
  Binding(const Op& op, const Values& values);

  const View& view(int argument) const { return views_[argument]; }
  Values& values() { return values_; }
  // Works out the shape of an output or of scratch.
  void make_pending(int argument);

 private:
  void bind_scalar(int position, const OplValue& value);
  void bind_tensor(int position, const OplValue& value);
  void bind_type(int position, DType dtype);
  void bind_remaining_types(Arguments arguments);
  void solve_sizes();
  void check_sizes(int position);
  void set_properties(int position, int64_t alignment);
  void check_requirements();
  int leading_count(int position) const;
  int star_giver(int slot) const;
  std::string evidence(const Expression& expression, int position);

  const Op& op_;
  Values values_;
  int16_t givers_[kMostSlots];  // the argument that bound each known size or type
  // Left uninitialised, as only the first few are used.
  union {
    View views_[OPL_MAX_ARGUMENTS];
  };
};

}  // namespace opl
