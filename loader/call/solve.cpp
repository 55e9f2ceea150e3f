#include "call/solve.h"

#include <algorithm>

#include "support/error.h"
#include "variant/variant.h"

namespace opl {
namespace {

using Form = Argument::Form;
using State = View::State;

constexpr int16_t kNoGiver = -1;

// Of a tensor or a dtype argument that is passed.
std::optional<DType> given_type(const Argument& argument, const OplValue& value) {
  if (argument.is_tensor() && value.kind == OPL_VALUE_TENSOR) return DType::of(value.as.tensor->dtype);
  if (argument.form == Form::Type && value.kind != OPL_VALUE_OMITTED) return DType{integer_value(argument, value)};
  return std::nullopt;
}

}  // namespace

Solution::Solution(const Op& op, const Values& values) : op_(op), values_(values) {
  std::fill_n(givers_, op.slots.size(), kNoGiver);
  for (size_t i = 0; i < op.arguments.size(); ++i) views_[i].state = State::Absent;
}

Solution::Solution(const Op& op, Arguments arguments, const OplFacts& facts, std::span<const int64_t> new_alignments)
    : op_(op), values_(op.slots) {
  std::fill_n(givers_, op.slots.size(), kNoGiver);
  for (size_t i = 0; i < op.arguments.size(); ++i) views_[i].state = State::Absent;
  set_device_facts(op, facts, values_);
  solve_types(arguments);
  for (int i = 0; i < op.passed_count; ++i) {
    if (const std::optional<DType> dtype = given_type(op.arguments[i], arguments[i])) check_type(i, *dtype);
    if (op.arguments[i].is_tensor()) {
      read_tensor(i, arguments[i]);
    } else {
      read_scalar(i, arguments[i]);
    }
  }
  solve_sizes(arguments);
  for (int i = 0; i < op.passed_count; ++i) {
    if (views_[i].state == State::Given) check_sizes(i);
  }
  check_requirements();
  bool has_new_outputs = false;
  for (int i = 0; i < op.passed_count; ++i) {
    if (views_[i].state != State::Absent || op.arguments[i].role != Argument::Role::Output) continue;
    make_pending(i, new_alignments.empty() ? op.alignment : new_alignments[i]);
    has_new_outputs = true;
  }
  for (const Expression& condition : op.require) values_.evaluate(condition);
  if (has_new_outputs) check_requirements();
}

void Solution::solve_types(Arguments arguments) {
  for (const ValueSource& source : op_.type_sources) {
    if (values_.known(source.slot)) continue;
    const Argument& argument = op_.arguments[source.argument];
    std::optional<DType> dtype = op_.types[argument.type_variable].dtypes[0];
    if (source.kind == ValueSource::Kind::GivenType) dtype = given_type(argument, arguments[source.argument]);
    if (source.kind == ValueSource::Kind::DefaultType)
      dtype = DType{integer_value(argument, arguments[source.argument])};
    if (!dtype) continue;
    values_.set(source.slot, dtype->id);
    givers_[source.slot] = static_cast<int16_t>(source.argument);
  }
  for (int i = 0; i < op_.passed_count; ++i) {
    const Argument& argument = op_.arguments[i];
    if (argument.type_variable >= 0 && !values_.known(op_.types[argument.type_variable].slot)) {
      fail(OPL_ARGUMENT_ERROR, "pass ", argument.name, ", since nothing else determines its dtype (",
           argument.declaration, ")");
    }
  }
}

void Solution::check_type(int position, DType dtype) const {
  const Argument& argument = op_.arguments[position];
  if (argument.type_variable < 0) {
    if (dtype == argument.dtype) return;
    fail(OPL_ARGUMENT_ERROR, argument.name, " is ", dtype.name(), ", but must be ", argument.dtype.name(), " (",
         argument.declaration, ")");
  }
  const TypeVariable& type = op_.types[argument.type_variable];
  if (values_[type.slot] != dtype.id) {
    const Argument& giver = op_.arguments[givers_[type.slot]];
    fail(OPL_ARGUMENT_ERROR, argument.name, " is ", dtype.name(), ", but ", giver.name, " is ",
         DType{values_[type.slot]}.name(), " (", giver.declaration, ", ", argument.declaration, ")");
  }
  if (givers_[type.slot] == position && std::find(type.dtypes.begin(), type.dtypes.end(), dtype) == type.dtypes.end()) {
    Strings names;
    for (const DType allowed : type.dtypes) names.push_back(allowed.name());
    fail(OPL_ARGUMENT_ERROR, argument.name, " is ", dtype.name(), ", but must be one of ", join(names), " (",
         argument.declaration, ")");
  }
}

void Solution::read_scalar(int position, const OplValue& value) {
  const Argument& argument = op_.arguments[position];
  if (argument.form == Form::Real) {
    check_real(argument, value);
  } else if (argument.form != Form::Type) {
    values_.set(argument.slot, integer_value(argument, value));
  }
}

int Solution::leading_count(int position) const {
  const Argument& argument = op_.arguments[position];
  return argument.starred ? views_[position].layout.ndim + 1 - static_cast<int>(argument.dimensions.size()) : -1;
}

void Solution::read_tensor(int position, const OplValue& value) {
  const Argument& argument = op_.arguments[position];
  if (value.kind != OPL_VALUE_TENSOR) {
    const uint32_t kind = value.kind == OPL_VALUE_OMITTED ? argument.default_value.kind : value.kind;
    const bool allocated = argument.role == Argument::Role::Output && kind <= OPL_VALUE_NONE;
    if (!allocated && !(argument.optional && kind == OPL_VALUE_NONE)) wrong_kind(argument, value);
    if (!allocated) set_properties(position, op_.alignment);
    return;
  }
  const OplTensor& tensor = *value.as.tensor;
  View& view = views_[position];
  Layout& layout = view.layout;
  view.state = State::Given;
  view.dtype = DType::of(tensor.dtype);
  layout.ndim = tensor.ndim;
  layout.element_bytes = view.dtype.bytes();
  std::copy_n(tensor.shape, tensor.ndim, layout.shape);
  if (!(tensor.strides ? layout.set_strides(tensor.strides) : layout.make_dense())) {
    fail(OPL_ARGUMENT_ERROR, argument.name, " has an impossible shape or strides: ", layout.shape_text());
  }
  const int declared = static_cast<int>(argument.dimensions.size());
  if (argument.starred ? layout.ndim < declared - 1 : layout.ndim != declared) {
    fail(OPL_ARGUMENT_ERROR, argument.name, " is ", layout.shape_text(), ", but must have ",
         argument.starred ? "at least " : "", declared - (argument.starred ? 1 : 0), " dimension(s) (",
         argument.declaration, ")");
  }
  if (argument.written() && (value.flags & OPL_READ_ONLY) != 0) {
    fail(OPL_ARGUMENT_ERROR, argument.name, " is read-only, but the op writes it; pass a writable tensor");
  }
  const int64_t alignment = alignment_of(reinterpret_cast<uintptr_t>(address_of(tensor)), op_.alignment);
  if (layout.elements != 0 && !tensor.data) fail(OPL_ARGUMENT_ERROR, argument.name, " has elements but no memory");
  if (layout.elements != 0 && alignment < layout.element_bytes) {
    fail(OPL_ARGUMENT_ERROR, argument.name, " is not aligned to its ", layout.element_bytes,
         "-byte elements; pass a copy");
  }
  view.collapsed.collapse(layout, leading_count(position));
  set_properties(position, layout.elements == 0 ? op_.alignment : alignment);
}

void Solution::set_properties(int position, int64_t alignment) {
  const View& view = views_[position];
  const Collapsed& collapsed = view.collapsed;
  const bool present = view.state != State::Absent;
  for (const int i : op_.arguments[position].properties) {
    const Slot& slot = op_.slots[i];
    if (slot.kind == Slot::Kind::Has) values_.set(i, present ? 1 : 0);
    if (slot.kind == Slot::Kind::Stride) values_.set(i, present ? collapsed.strides[slot.dimension] : 0);
    if (slot.kind == Slot::Kind::OuterStride) values_.set(i, present ? collapsed.outer_stride : 0);
    if (slot.kind == Slot::Kind::InnerRows) values_.set(i, present ? collapsed.inner_rows : 1);
    if (slot.kind != Slot::Kind::Alignment) continue;
    // A view is only as aligned as the strides by which it departs from a dense tensor.
    for (int k = 0; view.has_elements() && k < collapsed.ndim; ++k) {
      if (collapsed.strides[k] != collapsed.dense_stride(k))
        alignment = alignment_of(collapsed.strides[k] * view.dtype.bytes(), alignment);
    }
    if (view.has_elements() && collapsed.levels > 1)
      alignment = alignment_of(collapsed.outer_stride * view.dtype.bytes(), alignment);
    values_.set(i, alignment);
  }
}

void Solution::solve_sizes(Arguments arguments) {
  const auto is_known = [&](int slot) { return values_.known(slot); };
  for (const ValueSource& source : op_.size_sources) {
    const bool is_absence = source.kind == ValueSource::Kind::Absence;
    const State state = views_[source.argument].state;
    const bool applies = is_absence ? state == State::Absent
                                    : state == State::Given && (arguments[source.argument].flags & kNewOutput) == 0;
    if (!applies || is_known(source.slot) || !std::all_of(source.needs.begin(), source.needs.end(), is_known)) continue;
    values_.set(source.slot, is_absence ? 0 : solve_dimension(source));
    givers_[source.slot] = static_cast<int16_t>(source.argument);
  }
}

// The dimension is linear in the size, so two points give its line. check_sizes() tells if the nearest does not fit.
int64_t Solution::solve_dimension(const ValueSource& source) {
  const Expression& dimension = op_.arguments[source.argument].dimensions[source.dimension];
  const int64_t given = views_[source.argument].collapsed.shape[source.dimension];
  if (dimension.bare_slot() >= 0) return given;
  const auto dimension_at = [&](int64_t size) -> __int128 {
    values_.set(source.slot, size);
    return values_.evaluate(dimension);
  };
  const __int128 offset = dimension_at(0);
  const __int128 slope = dimension_at(1) - offset;
  return slope == 0 ? 0 : static_cast<int64_t>(std::clamp<__int128>((given - offset) / slope, 0, INT64_MAX));
}

int Solution::star_giver(int slot) const {
  for (int i = 0; i < op_.passed_count; ++i) {
    const Argument& argument = op_.arguments[i];
    if (views_[i].state == State::Given && argument.starred && argument.dimensions[0].bare_slot() == slot) return i;
  }
  return -1;
}

// Where the names in an expression got their values, leaving out what `position` itself gave.
std::string Solution::evidence(const Expression& expression, int position) {
  Strings facts;
  const SlotSet read = slots_read(expression, op_.slots);
  for (int i = 0; i < std::ssize(op_.slots); ++i) {
    const int giver = givers_[i];
    if (!read[i] || !values_.known(i) || (giver == position && giver != kNoGiver)) continue;
    const Slot& slot = op_.slots[i];
    std::string fact =
        cat(slot.name, " is ", slot.kind == Slot::Kind::Type ? DType{values_[i]}.name() : cat(values_[i]));
    if (slot.kind == Slot::Kind::Size && giver != kNoGiver && views_[giver].state == State::Given) {
      fact += cat(" since ", op_.arguments[giver].name, " is ", views_[giver].layout.shape_text(), " (",
                  op_.arguments[giver].declaration, ")");
    }
    facts.push_back(fact);
  }
  return join(facts, "; ");
}

void Solution::check_sizes(int position) {
  const Argument& argument = op_.arguments[position];
  const Layout& layout = views_[position].layout;
  if (const int giver = argument.starred ? star_giver(argument.dimensions[0].bare_slot()) : position;
      giver != position) {
    const Layout& other = views_[giver].layout;
    if (!std::equal(layout.shape, layout.shape + leading_count(position), other.shape,
                    other.shape + leading_count(giver))) {
      fail(OPL_ARGUMENT_ERROR, argument.name, " is ", layout.shape_text(), ", but ", op_.arguments[giver].name, " is ",
           other.shape_text(), ", and their leading dimensions must be the same (", op_.arguments[giver].declaration,
           ", ", argument.declaration, ")");
    }
  }
  for (size_t k = 0; k < argument.dimensions.size(); ++k) {
    const Expression& dimension = argument.dimensions[k];
    const int64_t size = views_[position].collapsed.shape[k];
    if (values_.evaluate(dimension) == size) continue;
    const std::string reason = evidence(dimension, position);
    fail(OPL_ARGUMENT_ERROR, argument.name, " is ", layout.shape_text(), " (", argument.declaration, "), but ",
         reason.empty() ? cat(size, " does not fit '", dimension.text, "'") : reason);
  }
}

// Those that cannot be told yet are passed over.
void Solution::check_requirements() {
  for (const Expression& condition : op_.require) {
    if (values_.try_evaluate(condition) == 0) {
      fail(OPL_ARGUMENT_ERROR, "it requires ", condition.text, ", but ", evidence(condition, kNoGiver));
    }
  }
}

void Solution::make_pending(int position, int64_t alignment) {
  const Argument& argument = op_.arguments[position];
  View& view = views_[position];
  Layout& layout = view.layout;
  view.state = State::Pending;
  view.dtype = argument.type_variable < 0 ? argument.dtype : DType{values_[op_.types[argument.type_variable].slot]};
  layout.element_bytes = view.dtype.bytes();
  layout.ndim = 0;
  const int giver = argument.starred ? star_giver(argument.dimensions[0].bare_slot()) : -1;
  if (giver >= 0) {
    layout.ndim = leading_count(giver);
    std::copy_n(views_[giver].layout.shape, layout.ndim, layout.shape);
  }
  for (size_t k = giver >= 0 ? 1 : 0; k < argument.dimensions.size(); ++k) {
    const std::optional<int64_t> size = values_.try_evaluate(argument.dimensions[k]);
    if (!size) {
      fail(OPL_ARGUMENT_ERROR, "pass ", argument.name, ", since nothing else determines its size '",
           argument.dimensions[k].text, "' (", argument.declaration, ")");
    }
    if (layout.ndim == OPL_MAX_RANK)
      fail(OPL_ARGUMENT_ERROR, argument.name, " would have more than ", layout.ndim, " dimensions");
    layout.shape[layout.ndim++] = *size;
  }
  if (!layout.make_dense()) {
    fail(OPL_ARGUMENT_ERROR, argument.name, " would have the impossible shape ", layout.shape_text(), " (",
         argument.declaration, ")");
  }
  view.collapsed.collapse(layout, leading_count(position));
  set_properties(position, layout.elements == 0 && argument.role == Argument::Role::Output ? op_.alignment : alignment);
}

}  // namespace opl
