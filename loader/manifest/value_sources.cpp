#include "manifest/value_sources.h"

#include <algorithm>

#include "support/error.h"

namespace opl {
namespace {

using Kind = ValueSource::Kind;
using Sources = std::vector<ValueSource>;

// A dtype argument's default yields to an output that was passed, and an absent tensor's type does not matter.
void list_type_sources(Op& op, int variable) {
  const TypeVariable& type = op.types[variable];
  std::vector<int> users;
  for (int i = 0; i < op.passed_count; ++i) {
    if (op.arguments[i].type_variable == variable) users.push_back(i);
  }
  if (users.empty()) fail(OPL_MANIFEST_ERROR, "types: no argument uses ", type.name);
  for (const int i : users) op.type_sources.push_back({Kind::GivenType, type.slot, i});
  for (const int i : users) {
    if (op.arguments[i].form == Argument::Form::Type) op.type_sources.push_back({Kind::DefaultType, type.slot, i});
  }
  if (op.arguments[users[0]].role != Argument::Role::Output || type.dtypes.size() == 1)
    op.type_sources.push_back({Kind::FirstType, type.slot, users[0]});
}

std::vector<int> sizes_read(const Op& op, const Expression& expression) {
  const SlotSet read = slots_read(expression, op.slots);
  std::vector<int> sizes;
  for (int i = 0; i < std::ssize(op.slots); ++i) {
    if (read[i] && op.slots[i].kind == Slot::Kind::Size) sizes.push_back(i);
  }
  return sizes;
}

bool can_be_solved_for(const Op& op, const Expression& dimension, int size) {
  const auto hides_it = [&](const Expression::Node& node) {
    return node.operation == Expression::Operation::Name && slots_read(op.slots[node.value].definition, op.slots)[size];
  };
  return dimension.is_linear_in(size) && std::none_of(dimension.nodes.begin(), dimension.nodes.end(), hides_it);
}

// Every dimension that could give a size, those in which it stands alone first.
Sources find_dimensions(const Op& op) {
  Sources found;
  for (int i = 0; i < op.passed_count; ++i) {
    for (int k = 0; k < std::ssize(op.arguments[i].dimensions); ++k) {
      const Expression& dimension = op.arguments[i].dimensions[k];
      const std::vector<int> sizes = sizes_read(op, dimension);
      for (const int size : sizes) {
        if (!can_be_solved_for(op, dimension, size)) continue;
        found.push_back({Kind::Dimension, size, i, k, sizes});
        std::erase(found.back().needs, size);
      }
    }
  }
  std::stable_partition(found.begin(), found.end(), [&](const ValueSource& source) {
    return op.arguments[source.argument].dimensions[source.dimension].bare_slot() >= 0;
  });
  return found;
}

// Leaves out whatever could never apply, so that most ops have one source for each size.
class SizeList {
 public:
  explicit SizeList(Op& op) : op_(op), dimensions_(find_dimensions(op)) {}

  // What one dimension gives may let an earlier one be solved, and which do depends on the tensors that are passed. So
  // those that wait for a size come again, as often as a chain of them can be long.
  void add_dimensions(bool only_waiting) {
    Sources waiting;
    for (const ValueSource& source : dimensions_) {
      if (!needs_are_certain(source) || (only_waiting && !source.needs.empty())) waiting.push_back(source);
      if (!only_waiting || !source.needs.empty()) add(source);
    }
    SlotSet awaited;
    for (const ValueSource& source : waiting) awaited.set(source.slot);
    for (size_t round = 1; round < awaited.count(); ++round) {
      for (const ValueSource& source : waiting) add(source);
    }
  }

  void add_absences() {
    for (const ValueSource& source : dimensions_) {
      if (op_.arguments[source.argument].optional && !certain_[source.slot])
        op_.size_sources.push_back({Kind::Absence, source.slot, source.argument});
    }
  }

  bool is_determined(int size) const { return possible_[size]; }

 private:
  static bool has_all(const SlotSet& set, const std::vector<int>& slots) {
    return std::all_of(slots.begin(), slots.end(), [&](int slot) { return set[slot]; });
  }
  bool needs_are_certain(const ValueSource& source) const { return has_all(certain_, source.needs); }

  void add(const ValueSource& source) {
    if (certain_[source.slot] || !has_all(possible_, source.needs)) return;
    const Argument& argument = op_.arguments[source.argument];
    const bool always_passed = !argument.optional && argument.role != Argument::Role::Output;
    certain_[source.slot] = always_passed && needs_are_certain(source);
    possible_.set(source.slot);
    op_.size_sources.push_back(source);
  }

  Op& op_;
  Sources dimensions_;
  SlotSet certain_;   // the sizes that every call has by now
  SlotSet possible_;  // those that a call has if it passes every tensor
};

}  // namespace

void list_value_sources(Op& op) {
  for (int i = 0; i < std::ssize(op.types); ++i) list_type_sources(op, i);
  SizeList sizes(op);
  sizes.add_dimensions(/*only_waiting=*/false);
  for (int i = 0; i < std::ssize(op.slots); ++i) {
    const std::string& name = op.slots[i].name;
    if (op.slots[i].kind == Slot::Kind::Size && !sizes.is_determined(i)) {
      fail(OPL_MANIFEST_ERROR, "no dimension determines the size '", name, "'; it must stand alone in one, or as in 2*",
           name, " + 1");
    }
  }
  sizes.add_absences();
  sizes.add_dimensions(/*only_waiting=*/true);
}

}  // namespace opl
