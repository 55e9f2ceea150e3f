#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace opl {

constexpr int kMostSlots = 512;
using SlotSet = std::bitset<kMostSlots>;

// 64-bit integer arithmetic over an op's slots. In a param it may also be of doubles.
struct Expression {
  enum class Operation : uint8_t {
    Number,
    Name,
    Negate,
    Not,
    Complement,
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Equal,
    NotEqual,
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
    Choose,
    Min,
    Max,
    CeilDiv,
    NextPow2,
    SizeOf,
  };
  struct Node {
    Operation operation;
    int operands[3];  // positions of earlier nodes
    int64_t value;    // the number, a real one's bits, or the slot
    bool is_real;
  };

  std::string text;
  std::vector<Node> nodes;  // the root is last; none if the manifest gives no expression

  explicit operator bool() const { return !nodes.empty(); }
  int root() const { return static_cast<int>(nodes.size()) - 1; }
  bool is_real() const { return !nodes.empty() && nodes.back().is_real; }
  bool divides_integers() const;
  // The slot, if the expression is nothing but its name; else -1.
  int bare_slot() const {
    return nodes.size() == 1 && nodes[0].operation == Operation::Name ? static_cast<int>(nodes[0].value) : -1;
  }
  // Whether it is a * slot + b, with a and b free of the slot.
  bool is_linear_in(int slot) const;
  // All that it can give, where that shows from its form (`n > 512 ? 256 : 64`); else nothing.
  std::vector<int64_t> outcomes() const;
};

// Something that an expression can name.
struct Slot {
  enum class Kind : uint8_t {
    Size,
    Scalar,
    Type,
    Let,
    Constant,
    Has,
    Alignment,
    Stride,
    OuterStride,
    InnerRows,
    Units,
    Warp,
    Shared,
    Same,  // same(...) in params
  };

  Kind kind;
  std::string name;
  int argument = -1;  // the argument that it is, or is a property of
  int dimension = 0;
  Expression definition{};     // of a Let or a Constant
  std::vector<int> members{};  // the strides of a Same

  bool is_stride() const { return kind == Kind::Stride || kind == Kind::OuterStride || kind == Kind::InnerRows; }
};

// The slots that an expression reads, directly or through definitions, and those that it names itself.
SlotSet slots_read(const Expression& expression, const std::vector<Slot>& slots);

// The values of an op's slots as far as they are known. Definitions are worked out when first read.
class Values {
 public:
  explicit Values(const std::vector<Slot>& slots) : slots_(&slots) {}

  void set(int slot, int64_t value) {
    values_[slot] = value;
    known_.set(slot);
  }
  bool known(int slot) const { return known_[slot]; }
  int64_t operator[](int slot) const { return values_[slot]; }
  // For going back to an earlier state.
  const SlotSet& known_slots() const { return known_; }
  void keep_only(const SlotSet& slots) { known_ &= slots; }

  // Nothing if it depends on an unknown slot. Overflow and division by zero are argument errors.
  std::optional<int64_t> try_evaluate(const Expression& expression);
  std::optional<int64_t> try_slot(int slot);
  int64_t evaluate(const Expression& expression) {
    const int slot = expression.bare_slot();
    return slot >= 0 && known_[slot] ? values_[slot] : evaluate_node(expression, expression.root());
  }
  int64_t evaluate_node(const Expression& expression, int position);
  double evaluate_real(const Expression& expression, int position);

 private:
  bool compute(const Expression& expression, int position, int64_t& result);

  const std::vector<Slot>* slots_;
  SlotSet known_;
  int64_t values_[kMostSlots];
};

}  // namespace opl
