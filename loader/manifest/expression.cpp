#include "manifest/expression.h"

#include <algorithm>
#include <bit>

#include "manifest/dtype.h"
#include "support/error.h"

namespace opl {
namespace {

using enum Expression::Operation;
using Operation = Expression::Operation;

[[noreturn]] void overflow(const Expression& expression) {
  fail(OPL_ARGUMENT_ERROR, "'", expression.text, "' overflows 64 bits");
}

int64_t divide(const Expression& expression, Operation operation, int64_t a, int64_t b) {
  if (b == 0) fail(OPL_ARGUMENT_ERROR, "'", expression.text, "' divides by zero");
  if (a == INT64_MIN && b == -1) overflow(expression);
  if (operation == Remainder) return a % b;
  const bool round_up = operation == CeilDiv && a % b != 0 && (a < 0) == (b < 0);
  return a / b + (round_up ? 1 : 0);
}

int64_t apply(const Expression& expression, Operation operation, int64_t a, int64_t b) {
  int64_t result = 0;
  bool overflowed = false;
  switch (operation) {
    case Add:
      overflowed = __builtin_add_overflow(a, b, &result);
      break;
    case Subtract:
      overflowed = __builtin_sub_overflow(a, b, &result);
      break;
    case Multiply:
      overflowed = __builtin_mul_overflow(a, b, &result);
      break;
    case Negate:
      overflowed = __builtin_sub_overflow(0, a, &result);
      break;
    case ShiftLeft:
      overflowed = b < 0 || b > 63 || __builtin_mul_overflow(a, uint64_t{1} << b, &result);
      break;
    case ShiftRight:
      overflowed = b < 0 || b > 63;
      result = a >> (b & 63);
      break;
    case NextPow2:
      overflowed = __builtin_add_overflow(std::bit_ceil<uint64_t>(std::max<int64_t>(a, 1)), 0, &result);
      break;
    case Divide:
    case Remainder:
    case CeilDiv:
      return divide(expression, operation, a, b);
    case Not:
      return a == 0;
    case Complement:
      return ~a;
    case Less:
      return a < b;
    case LessEqual:
      return a <= b;
    case Greater:
      return a > b;
    case GreaterEqual:
      return a >= b;
    case Equal:
      return a == b;
    case NotEqual:
      return a != b;
    case BitAnd:
      return a & b;
    case BitXor:
      return a ^ b;
    case BitOr:
      return a | b;
    case Min:
      return std::min(a, b);
    case Max:
      return std::max(a, b);
    case SizeOf:
      return DType{a}.bytes();
    default:
      break;
  }
  if (overflowed) overflow(expression);
  return result;
}

// The power of the slot in a node; 2 stands for anything that is not linear.
int degree(const Expression& expression, int position, int slot) {
  if (position < 0) return 0;
  const Expression::Node& node = expression.nodes[position];
  if (node.operation == Operation::Name) return node.value == slot ? 1 : 0;
  int most = 0;
  int sum = 0;
  for (const int operand : node.operands) {
    const int power = degree(expression, operand, slot);
    most = std::max(most, power);
    sum += power;
  }
  if (node.operation == Add || node.operation == Subtract || node.operation == Negate) return most;
  return std::min(2, node.operation == Multiply ? sum : 2 * sum);
}

bool collect_outcomes(const Expression& expression, int position, std::vector<int64_t>& outcomes) {
  const Expression::Node& node = expression.nodes[position];
  if (node.operation == Choose) {
    return collect_outcomes(expression, node.operands[1], outcomes) &&
           collect_outcomes(expression, node.operands[2], outcomes);
  }
  const bool truth = node.operation == Not || node.operation == And || node.operation == Or ||
                     (node.operation >= Less && node.operation <= NotEqual);
  if (truth) outcomes.insert(outcomes.end(), {0, 1});
  if (node.operation == Number) outcomes.push_back(node.value);
  return truth || node.operation == Number;
}

void collect_slots(const Expression& expression, const std::vector<Slot>& slots, SlotSet& read) {
  for (const Expression::Node& node : expression.nodes) {
    if (node.operation != Operation::Name || read[node.value]) continue;
    read.set(node.value);
    for (const int member : slots[node.value].members) read.set(member);
    collect_slots(slots[node.value].definition, slots, read);
  }
}

}  // namespace

bool Expression::divides_integers() const {
  return std::any_of(nodes.begin(), nodes.end(),
                     [](const Node& node) { return node.operation == Divide && !node.is_real; });
}

bool Expression::is_linear_in(int slot) const { return degree(*this, root(), slot) == 1; }

std::vector<int64_t> Expression::outcomes() const {
  std::vector<int64_t> outcomes;
  if (!collect_outcomes(*this, root(), outcomes)) return {};
  std::sort(outcomes.begin(), outcomes.end());
  outcomes.erase(std::unique(outcomes.begin(), outcomes.end()), outcomes.end());
  return outcomes;
}

SlotSet slots_read(const Expression& expression, const std::vector<Slot>& slots) {
  SlotSet read;
  collect_slots(expression, slots, read);
  return read;
}

std::optional<int64_t> Values::try_slot(int slot) {
  if (!known_[slot]) {
    const std::optional<int64_t> value = try_evaluate((*slots_)[slot].definition);
    if (!value) return std::nullopt;
    set(slot, *value);
  }
  return values_[slot];
}

std::optional<int64_t> Values::try_evaluate(const Expression& expression) {
  int64_t result = 0;
  if (!expression || !compute(expression, expression.root(), result)) return std::nullopt;
  return result;
}

int64_t Values::evaluate_node(const Expression& expression, int position) {
  int64_t result = 0;
  if (!expression || !compute(expression, position, result))
    fail(OPL_ARGUMENT_ERROR, "the arguments do not determine '", expression.text, "'");
  return result;
}

double Values::evaluate_real(const Expression& expression, int position) {
  const Expression::Node& node = expression.nodes[position];
  if (!node.is_real) return static_cast<double>(evaluate_node(expression, position));
  const auto operand = [&](int k) { return evaluate_real(expression, node.operands[k]); };
  switch (node.operation) {
    case Negate:
      return -operand(0);
    case Add:
      return operand(0) + operand(1);
    case Subtract:
      return operand(0) - operand(1);
    case Multiply:
      return operand(0) * operand(1);
    case Divide:
      return operand(0) / operand(1);
    case Choose:
      return operand(operand(0) != 0 ? 1 : 2);
    default:
      return std::bit_cast<double>(node.value);
  }
}

bool Values::compute(const Expression& expression, int position, int64_t& result) {
  const Expression::Node& node = expression.nodes[position];
  if (node.operation == Number) {
    result = node.value;
    return true;
  }
  if (node.operation == Operation::Name) {
    const int slot = static_cast<int>(node.value);
    if (!known_[slot] && !try_slot(slot)) return false;
    result = values_[slot];
    return true;
  }
  int64_t a = 0;
  int64_t b = 0;
  const bool first_known = compute(expression, node.operands[0], a);
  if (node.operation == And || node.operation == Or) {
    // Either side can settle it, which lets `warm` rule out an impl from the types alone.
    const bool settles = node.operation == Or;
    result = settles;
    if (first_known && (a != 0) == settles) return true;
    if (!compute(expression, node.operands[1], b)) return false;
    result = b != 0;
    return first_known || (b != 0) == settles;
  }
  if (!first_known) return false;
  if (node.operation == Choose) return compute(expression, node.operands[a != 0 ? 1 : 2], result);
  if (node.operands[1] >= 0 && !compute(expression, node.operands[1], b)) return false;
  result = apply(expression, node.operation, a, b);
  return true;
}

}  // namespace opl
