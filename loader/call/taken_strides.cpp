#include "call/taken_strides.h"

#include <algorithm>

namespace opl {
namespace {

using enum Expression::Operation;

struct Stride {
  const Op& op;
  Values& values;
  int slot;

  bool is_in(const Expression& expression) const { return expression && is_in(expression, expression.root()); }

  // Whether the stride can be worked back from the node's value.
  bool is_in(const Expression& expression, int position) const {
    const Expression::Node& node = expression.nodes[position];
    if (node.is_real) return false;
    const auto in = [&](int k) { return is_in(expression, node.operands[k]); };
    const auto value = [&](int k) { return values.evaluate_node(expression, node.operands[k]); };
    const auto result = [&] { return values.evaluate_node(expression, position); };
    switch (node.operation) {
      case Name: {
        const Slot& named = op.slots[node.value];
        return node.value == slot || std::count(named.members.begin(), named.members.end(), slot) != 0 ||
               is_in(named.definition);
      }
      case Negate:
      case ShiftLeft:
        return in(0);
      case Add:
      case Subtract:
      case BitOr:
      case BitXor:
        return in(0) || in(1);
      case Multiply:
        return (in(0) && value(1) != 0) || (in(1) && value(0) != 0);
      case Divide:
      case CeilDiv:
        return in(0) && __int128{result()} * value(1) == value(0);
      case ShiftRight:
        return in(0) && result() << value(1) == value(0);
      case Choose:
        return in(value(0) != 0 ? 1 : 2);
      case Min:
      case Max:
        return (in(0) && result() == value(0)) || (in(1) && result() == value(1));
      default:
        return false;
    }
  }
};

}  // namespace

bool takes_stride(const Op& op, const Step& step, int argument, Slot::Kind kind, int dimension, Values& values) {
  for (const int slot : op.arguments[argument].properties) {
    if (op.slots[slot].kind != kind || op.slots[slot].dimension != dimension) continue;
    const Stride stride{op, values, slot};
    for (const Param& param : step.params) {
      if (stride.is_in(param.expression)) return true;
    }
  }
  return false;
}

}  // namespace opl
