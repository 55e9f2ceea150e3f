#include "verify/example.h"

#include <algorithm>
#include <random>
#include <set>

#include "call/solve.h"
#include "support/error.h"

namespace opl {
namespace {

using Form = Argument::Form;

constexpr int64_t kDefaultSize = 8;
constexpr int64_t kLargestExample = int64_t{1} << 28;
constexpr size_t kMostExamples = 4096;

// A slot, or an argument's presence, and the values to try.
struct Axis {
  std::string name;
  int slot;
  int argument;
  std::vector<int64_t> values;
};

std::vector<int64_t> scalar_values(const Argument& argument) {
  std::vector<int64_t> values(argument.example.literal.begin(), argument.example.literal.end());
  if (!values.empty()) return values;
  for (int64_t i = 0; i < (argument.dtype == kBool ? 2 : std::ssize(argument.choices)); ++i) values.push_back(i);
  if (!values.empty()) return values;
  if (argument.default_value.kind == OPL_VALUE_INT) return {argument.default_value.as.integer};
  fail(OPL_MANIFEST_ERROR, "example: it needs a value for ", argument.name);
}

std::vector<Axis> axes_of(const Op& op) {
  std::vector<Axis> axes;
  for (const TypeVariable& type : op.types) {
    axes.push_back({type.name, type.slot, -1, {}});
    for (const DType dtype : type.dtypes) axes.back().values.push_back(dtype.id);
  }
  for (int i = 0; i < op.passed_count; ++i) {
    const Argument& argument = op.arguments[i];
    if (argument.form == Form::Integer || argument.form == Form::Choice)
      axes.push_back({argument.name, argument.slot, i, scalar_values(argument)});
    if (argument.optional) axes.push_back({cat("has(", argument.name, ")"), -1, i, {1, 0}});
  }
  for (int i = 0; i < std::ssize(op.slots); ++i) {
    if (op.slots[i].kind != Slot::Kind::Size) continue;
    axes.push_back(
        {op.slots[i].name, i, -1, op.example_sizes.contains(i) ? op.example_sizes.at(i) : std::vector{kDefaultSize}});
  }
  return axes;
}

void fill(HostTensor& tensor, const Argument& argument, Values& values, std::mt19937_64& random) {
  const ExampleValues& example = argument.example;
  const bool integral = tensor.dtype.is_integer();
  std::pair<double, double> bounds =
      integral ? std::pair(0.0, tensor.dtype == kBool ? 1.0 : 7.0) : std::pair(-1.0, 1.0);
  if (argument.least) bounds = {values.evaluate(argument.least), values.evaluate(argument.most)};
  bounds = example.bounds.value_or(bounds);
  if (bounds.first > bounds.second && tensor.size() != 0)
    fail(OPL_MANIFEST_ERROR, "example: the range of ", argument.name, " is empty");
  std::set<long double> used;
  for (int64_t i = 0, tries = 0; i < tensor.size(); ++tries) {
    if (!example.literal.empty()) {
      tensor.set(i, example.literal[i % example.literal.size()]);
    } else if (integral) {
      tensor.set(i, std::uniform_int_distribution(static_cast<int64_t>(bounds.first),
                                                  static_cast<int64_t>(bounds.second))(random));
    } else {
      tensor.set(i, std::uniform_real_distribution(bounds.first, bounds.second)(random));
    }
    if (!example.distinct || used.insert(tensor.get(i)).second) ++i;
    if (tries > 64 * tensor.size() + 64)
      fail(OPL_MANIFEST_ERROR, "example: the bounds of ", argument.name, " hold too few distinct values");
  }
}

void add_scalar(Example& example, int position, const Argument& argument, Values& values) {
  OplValue& scalar = example.scalars[position];
  if (argument.form == Form::Real) {
    scalar.kind = OPL_VALUE_FLOAT;
    const bool has_default = argument.default_value.kind == OPL_VALUE_FLOAT;
    scalar.as.real = !argument.example.literal.empty() ? argument.example.literal[0]
                     : has_default                     ? argument.default_value.as.real
                                                       : 0.75;
  } else if (argument.form == Form::Integer) {
    scalar.kind = OPL_VALUE_INT;
    scalar.as.integer = values[argument.slot];
  } else {
    scalar.kind = OPL_VALUE_TEXT;
    example.words[position] =
        argument.form == Form::Type ? DType{values[argument.slot]}.name() : argument.choices.at(values[argument.slot]);
  }
}

// Nothing if `require` rules it out.
std::optional<Example> make_example(const Op& op, const std::vector<Axis>& axes, size_t combination) {
  Example example{"", std::vector<std::optional<HostTensor>>(op.passed_count), std::vector<OplValue>(op.passed_count),
                  Strings(op.passed_count)};
  Values chosen(op.slots);
  std::set<int> absent;
  Strings varied;
  for (const Axis& axis : axes) {
    const int64_t value = axis.values[combination % axis.values.size()];
    combination /= axis.values.size();
    if (axis.slot >= 0) chosen.set(axis.slot, value);
    if (axis.slot < 0 && value == 0) absent.insert(axis.argument);
    const bool is_type = axis.slot >= 0 && op.slots[axis.slot].kind == Slot::Kind::Type;
    if (axis.values.size() > 1) varied.push_back(cat(axis.name, '=', is_type ? DType{value}.name() : cat(value)));
  }
  example.label = join(varied);
  for (int i = 0; i < std::ssize(op.slots); ++i) {
    if (op.slots[i].kind == Slot::Kind::Has) chosen.set(i, absent.contains(op.slots[i].argument) ? 0 : 1);
  }
  for (const Expression& condition : op.require) {
    if (chosen.try_evaluate(condition) == 0) return std::nullopt;
  }
  Solution solution(op, chosen);
  std::mt19937_64 random(op.passed_count);
  for (int i = 0; i < op.passed_count; ++i) {
    const Argument& argument = op.arguments[i];
    if (!argument.is_tensor()) {
      add_scalar(example, i, argument, chosen);
    } else if (absent.contains(i)) {
      example.scalars[i].kind = OPL_VALUE_NONE;
    } else {
      solution.make_pending(i);
      if (solution.view(i).layout.elements > kLargestExample)
        fail(OPL_MANIFEST_ERROR, "example: ", argument.name, " has more than the limit of ", kLargestExample,
             " elements");
      example.tensors[i].emplace(solution.view(i).dtype, solution.view(i).layout);
      if (argument.role != Argument::Role::Output) fill(*example.tensors[i], argument, chosen, random);
    }
  }
  return example;
}

}  // namespace

std::vector<OplValue> Example::values(const std::vector<OplTensor>& described) const {
  std::vector<OplValue> all = scalars;
  for (size_t i = 0; i < all.size(); ++i) {
    if (tensors[i]) all[i] = {OPL_VALUE_TENSOR, 0, {&described[i]}};
    if (all[i].kind == OPL_VALUE_TEXT) all[i].as.text = words[i].c_str();
  }
  return all;
}

std::vector<Example> make_examples(const Op& op) {
  const std::vector<Axis> axes = axes_of(op);
  size_t combinations = 1;
  for (const Axis& axis : axes) {
    combinations *= axis.values.size();
    if (combinations > kMostExamples)
      fail(OPL_MANIFEST_ERROR, "example: more than the limit of ", kMostExamples, " combinations");
  }
  std::vector<Example> examples;
  for (size_t i = 0; i < combinations; ++i) {
    if (std::optional<Example> example = make_example(op, axes, i)) examples.push_back(std::move(*example));
  }
  if (examples.empty())
    fail(OPL_MANIFEST_ERROR, "example: its sizes do not meet the op's requirements (a size that it leaves out is ",
         kDefaultSize, ")");
  return examples;
}

}  // namespace opl
