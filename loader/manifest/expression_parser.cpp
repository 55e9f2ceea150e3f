#include "manifest/expression_parser.h"

#include <bit>
#include <charconv>

#include "support/error.h"
#include "support/json.h"

namespace opl {
namespace {

using enum Expression::Operation;
using Operation = Expression::Operation;

constexpr size_t kMostTerms = 256;
constexpr int kDeepestNesting = 64;
constexpr int64_t kLargestAlignment = 4096;

struct Infix {
  std::string_view token;
  Operation operation;
  int precedence;
};

constexpr Infix kInfixes[] = {
    {"||", Or, 1},           {"&&", And, 2},       {"|", BitOr, 3},       {"^", BitXor, 4},     {"&", BitAnd, 5},
    {"==", Equal, 6},        {"!=", NotEqual, 6},  {"<", Less, 7},        {"<=", LessEqual, 7}, {">", Greater, 7},
    {">=", GreaterEqual, 7}, {"<<", ShiftLeft, 8}, {">>", ShiftRight, 8}, {"+", Add, 9},        {"-", Subtract, 9},
    {"*", Multiply, 10},     {"/", Divide, 10},    {"%", Remainder, 10},
};

constexpr Operation kRealOperations[] = {Negate, Add, Subtract, Multiply, Divide, Choose};

class Parser {
 public:
  Parser(Tokens& tokens, Scope& scope, ExpressionUse use) : tokens_(tokens), scope_(scope), use_(use) {}

  Expression parse() {
    const size_t start = tokens_.position();
    conditional();
    return {tokens_.text_since(start), std::move(nodes_)};
  }

 private:
  int add(Operation operation, int a = -1, int b = -1, int c = -1, int64_t value = 0) {
    if (nodes_.size() == kMostTerms)
      fail(OPL_MANIFEST_ERROR, "an expression has more than the limit of ", kMostTerms, " terms");
    const auto is_real = [&](int operand) { return operand >= 0 && nodes_[operand].is_real; };
    const bool has_reals = is_real(a) || is_real(b) || is_real(c);
    if (has_reals && std::count(std::begin(kRealOperations), std::end(kRealOperations), operation) == 0)
      fail(OPL_MANIFEST_ERROR, "a number with a point can only be used with + - * / and ?:");
    nodes_.push_back({operation, {a, b, c}, value, has_reals});
    return static_cast<int>(nodes_.size()) - 1;
  }
  int number(int64_t value) { return add(Number, -1, -1, -1, value); }
  int slot(int position) { return add(Name, -1, -1, -1, position); }

  template <class Parse>
  int nested(Parse parse) {
    if (++depth_ > kDeepestNesting)
      fail(OPL_MANIFEST_ERROR, "an expression is nested deeper than the limit of ", kDeepestNesting);
    const int node = parse();
    --depth_;
    return node;
  }

  int conditional() {
    return nested([&] {
      const int condition = infix(1);
      if (!tokens_.accept("?")) return condition;
      const int chosen = conditional();
      tokens_.expect(":");
      return add(Choose, condition, chosen, conditional());
    });
  }

  int infix(int least_precedence) {
    for (int left = prefix();;) {
      const Infix* found = std::find_if(std::begin(kInfixes), std::end(kInfixes),
                                        [&](const Infix& infix) { return infix.token == tokens_.peek(); });
      if (found == std::end(kInfixes) || found->precedence < least_precedence) return left;
      tokens_.take();
      if (found->operation == Equal || found->operation == NotEqual) compared_ = tokens_.position();
      left = add(found->operation, left, infix(found->precedence + 1));
    }
  }

  int prefix() {
    const auto operand = [&] { return nested([&] { return prefix(); }); };
    if (tokens_.accept("+")) return operand();
    if (tokens_.accept("-")) return add(Negate, operand());
    if (tokens_.accept("!")) return add(Not, operand());
    if (tokens_.accept("~")) return add(Complement, operand());
    if (tokens_.accept("(")) return closed(conditional());
    if (use_ == ExpressionUse::Param && tokens_.peek().find('.') != std::string_view::npos) return real();
    if (!is_identifier(tokens_.peek())) return number(integer());
    const bool compared = tokens_.position() == compared_;
    const std::string name = tokens_.name();
    if (tokens_.accept("(")) return closed(function(name));
    if (tokens_.accept(".")) return slot(name == "device" ? device_fact() : tensor_property(name));
    return variable(name, compared || tokens_.peek() == "==" || tokens_.peek() == "!=");
  }

  int closed(int node) {
    tokens_.expect(")");
    return node;
  }

  int64_t integer() {
    const std::optional<int64_t> value = parse_integer(tokens_.peek());
    if (!value) tokens_.unexpected("a name or a 64-bit decimal integer");
    tokens_.take();
    return *value;
  }

  int real() {
    const std::string_view text = tokens_.peek();
    double value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc{} || end != text.end()) tokens_.unexpected("a number such as 1.0 or 2.5e-3");
    tokens_.take();
    const int node = number(std::bit_cast<int64_t>(value));
    nodes_[node].is_real = true;
    return node;
  }

  // In a dimension a new name is a size, even one spelt like a choice, unless it is compared.
  int variable(const std::string& name, bool compared) {
    if (const int found = scope_.find_slot(name); found >= 0) return slot(found);
    if (const int found = scope_.find_argument(name); found >= 0) {
      fail(OPL_MANIFEST_ERROR, "'", scope_.op().arguments[found].declaration,
           "' is not an integer, so an expression cannot use it");
    }
    const bool declares = use_ == ExpressionUse::Dimension;
    if (const auto literal = compared || !declares ? scope_.find_literal(name) : std::nullopt) return number(*literal);
    if (declares) return slot(scope_.declare(Slot{Slot::Kind::Size, name}));
    fail(OPL_MANIFEST_ERROR, "unknown name '", name, "'", suggest(name, scope_.names()));
  }

  int function(const std::string& name) {
    if (name == "min" || name == "max" || name == "ceil_div") {
      const Operation operation = name == "min" ? Min : name == "max" ? Max : CeilDiv;
      int result = conditional();
      tokens_.expect(",");
      do {
        result = add(operation, result, conditional());
      } while (operation != CeilDiv && tokens_.accept(","));
      return result;
    }
    if (name == "next_pow2") return add(NextPow2, conditional());
    if (name == "sizeof") return size_of(tokens_.name());
    if (name == "has") {
      const std::string tensor = tokens_.name();
      return slot(scope_.property({Slot::Kind::Has, cat("has(", tensor, ")"), scope_.tensor(tensor)}));
    }
    if (name == "aligned") return aligned(tokens_.name());
    if (name == "same") return same();
    fail(OPL_MANIFEST_ERROR, "unknown function '", name, "'",
         suggest(name, {"min", "max", "ceil_div", "next_pow2", "sizeof", "has", "aligned", "same"}));
  }

  int size_of(const std::string& name) {
    const int found = scope_.find_slot(name);
    if (found >= 0 && scope_.op().slots[found].kind == Slot::Kind::Type) return add(SizeOf, slot(found));
    if (const auto dtype = find_dtype(name)) return number(dtype->bytes());
    fail(OPL_MANIFEST_ERROR, "sizeof takes a type variable or a dtype, not '", name, "'");
  }

  int aligned(const std::string& tensor) {
    const int alignment =
        slot(scope_.property({Slot::Kind::Alignment, cat("aligned(", tensor, ")"), scope_.tensor(tensor)}));
    tokens_.expect(",");
    const int64_t bytes = integer();
    if (!std::has_single_bit<uint64_t>(bytes) || bytes > kLargestAlignment) {
      fail(OPL_MANIFEST_ERROR, "aligned takes a power of two up to ", kLargestAlignment, ", not ", bytes);
    }
    scope_.op().alignment = std::max(scope_.op().alignment, bytes);
    return add(GreaterEqual, alignment, number(bytes));
  }

  int same() {
    if (use_ != ExpressionUse::Param) fail(OPL_MANIFEST_ERROR, "same() can only be used in params");
    Slot same{Slot::Kind::Same, ""};
    const size_t start = tokens_.position();
    do {
      const std::string tensor = tokens_.name();
      tokens_.expect(".");
      same.members.push_back(tensor_property(tensor));
    } while (tokens_.accept(","));
    same.name = cat("same(", tokens_.text_since(start), ")");
    return slot(scope_.property(same));
  }

  int device_fact() {
    const std::string fact = tokens_.name();
    if (fact == "units") return scope_.property({Slot::Kind::Units, "device.units"});
    if (fact == "warp") return scope_.property({Slot::Kind::Warp, "device.warp"});
    if (fact == "shared") return scope_.property({Slot::Kind::Shared, "device.shared"});
    fail(OPL_MANIFEST_ERROR, "unknown device fact '", fact, "'", suggest(fact, {"units", "warp", "shared"}));
  }

  int tensor_property(const std::string& tensor) {
    if (use_ == ExpressionUse::Dimension) fail(OPL_MANIFEST_ERROR, "a size cannot depend on the strides of ", tensor);
    const int position = scope_.tensor(tensor);
    const Argument& argument = scope_.op().arguments[position];
    const std::string property = tokens_.name();
    const std::string name = cat(tensor, '.', property);
    if (property == "outer_stride" || property == "inner_rows") {
      if (!argument.starred)
        fail(OPL_MANIFEST_ERROR, name, " needs a starred dimension in '", argument.declaration, "'");
      return scope_.property(
          {property == "inner_rows" ? Slot::Kind::InnerRows : Slot::Kind::OuterStride, name, position});
    }
    if (property != "stride") {
      fail(OPL_MANIFEST_ERROR, "unknown property '", name, "'",
           suggest(property, {"stride", "outer_stride", "inner_rows"}));
    }
    tokens_.expect("(");
    const int64_t dimension = integer();
    tokens_.expect(")");
    if (dimension >= std::ssize(argument.dimensions)) {
      fail(OPL_MANIFEST_ERROR, "'", argument.declaration, "' has no dimension ", dimension);
    }
    return scope_.property({Slot::Kind::Stride, cat(name, '(', dimension, ')'), position, static_cast<int>(dimension)});
  }

  Tokens& tokens_;
  Scope& scope_;
  ExpressionUse use_;
  std::vector<Expression::Node> nodes_;
  int depth_ = 0;
  size_t compared_ = std::string::npos;  // where the right side of the latest == or != starts
};

}  // namespace

Expression parse_expression(Tokens& tokens, Scope& scope, ExpressionUse use) {
  return Parser(tokens, scope, use).parse();
}

std::string expression_text(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number_integer() || value.is_boolean()) return json_text(value);
  fail(OPL_MANIFEST_ERROR, "expected a string or an integer, not ",
       value.is_number() ? json_text(value) : value.type_name());
}

Expression parse_expression(const Json& value, Scope& scope) {
  const std::string text = expression_text(value);
  Tokens tokens(text);
  Expression expression = parse_expression(tokens, scope, ExpressionUse::Value);
  tokens.expect_end();
  return expression;
}

std::vector<int> declare_definitions(const Json& object, Slot::Kind kind, Scope& scope) {
  std::vector<int> slots;
  for (const auto& member : object.items()) slots.push_back(scope.declare(Slot{kind, member.key()}));
  return slots;
}

void parse_definitions(const Json& object, Scope& scope) {
  for (const auto& member : object.items()) {
    in_context(member.key(), [&] {
      Expression definition = parse_expression(member.value(), scope);
      const int slot = scope.find_slot(member.key());
      if (slots_read(definition, scope.op().slots)[slot])
        fail(OPL_MANIFEST_ERROR, "'", definition.text, "' depends on itself");
      scope.op().slots[slot].definition = std::move(definition);
    });
  }
}

}  // namespace opl
