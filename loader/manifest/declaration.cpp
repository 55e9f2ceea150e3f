#include "manifest/declaration.h"

#include <algorithm>
#include <charconv>

#include "manifest/expression_parser.h"
#include "support/error.h"

namespace opl {
namespace {

using Form = Argument::Form;
using Role = Argument::Role;

void set_default(Argument& argument, int64_t value) {
  argument.default_value.kind = OPL_VALUE_INT;
  argument.default_value.as.integer = value;
}

void parse_choice(Tokens& tokens, Argument& argument) {
  argument.form = Form::Choice;
  argument.dtype = DType::of(OPL_INT, 32);
  Strings& choices = argument.choices;
  do {
    const std::string word = tokens.name();
    if (std::count(choices.begin(), choices.end(), word) != 0) fail(OPL_MANIFEST_ERROR, "'", word, "' is listed twice");
    if (choices.size() == kMostChoices) fail(OPL_MANIFEST_ERROR, "more than the limit of ", kMostChoices, " choices");
    choices.push_back(word);
  } while (tokens.accept(","));
  tokens.expect("}");
  if (!tokens.accept("=")) return;
  const std::string word = tokens.name();
  const auto found = std::find(choices.begin(), choices.end(), word);
  if (found == choices.end())
    fail(OPL_MANIFEST_ERROR, "the default '", word, "' is not a choice", suggest(word, choices));
  set_default(argument, found - choices.begin());
}

Strings type_names(const Op& op) {
  Strings names;
  for (const TypeVariable& type : op.types) names.push_back(type.name);
  return names;
}

void parse_type_pick(Tokens& tokens, Argument& argument, const Scope& scope) {
  argument.form = Form::Type;
  const std::string variable = tokens.name();
  argument.type_variable = scope.find_type(variable);
  if (argument.type_variable < 0) {
    fail(OPL_MANIFEST_ERROR, "'", variable, "' is not in types", suggest(variable, type_names(scope.op())));
  }
  if (!tokens.accept("=")) return;
  const DType dtype = parse_dtype(tokens.name());
  const std::vector<DType>& allowed = scope.op().types[argument.type_variable].dtypes;
  if (std::count(allowed.begin(), allowed.end(), dtype) == 0) {
    fail(OPL_MANIFEST_ERROR, "the default ", dtype.name(), " is not among the dtypes of ", variable);
  }
  set_default(argument, dtype.id);
}

void parse_scalar(Tokens& tokens, Argument& argument) {
  if (argument.type_variable >= 0 ||
      !(argument.dtype.is_integer() || argument.dtype == kF32 || argument.dtype == kF64)) {
    fail(OPL_MANIFEST_ERROR, "a scalar is an integer, bool, f32 or f64; a tensor needs its sizes in brackets");
  }
  argument.form = argument.dtype.is_integer() ? Form::Integer : Form::Real;
  if (!tokens.accept("=")) return;
  const std::string text = lower(tokens.take_rest());
  if (argument.form == Form::Real) {
    argument.default_value.kind = OPL_VALUE_FLOAT;
    const char* end = text.data() + text.size();
    const auto read = std::from_chars(text.data(), end, argument.default_value.as.real);
    if (read.ec == std::errc() && read.ptr == end) return;
  } else {
    const std::optional<int64_t> value = text == "true" ? 1 : text == "false" ? 0 : parse_integer(text);
    if (value && argument.dtype.holds(*value)) return set_default(argument, *value);
  }
  fail(OPL_MANIFEST_ERROR, "the default '", text, "' is not a value of ", argument.dtype.name());
}

void parse_tensor(Tokens& tokens, Argument& argument) {
  while (!tokens.peek().empty() && tokens.peek() != "]") tokens.take();
  tokens.expect("]");
  const bool made_here = argument.role == Role::Output || argument.role == Role::Scratch;
  argument.optional = tokens.accept("?");
  if (argument.optional && made_here) fail(OPL_MANIFEST_ERROR, "only an input can be optional");
  if (argument.optional) argument.default_value.kind = OPL_VALUE_NONE;
  argument.zeroed = tokens.accept("=");
  if (argument.zeroed && !made_here) fail(OPL_MANIFEST_ERROR, "only an output or a scratch tensor can have '= 0'");
  if (argument.zeroed) tokens.expect("0");
}

}  // namespace

DType parse_dtype(const std::string& name, const Strings& alternatives) {
  if (const auto dtype = find_dtype(name)) return *dtype;
  Strings known = dtype_names();
  known.insert(known.begin(), alternatives.begin(), alternatives.end());
  fail(OPL_MANIFEST_ERROR, "unknown dtype '", name, "'", suggest(name, known));
}

int declare_argument(const std::string& declaration, Role role, Scope& scope) {
  return in_context(cat('\'', declaration.substr(0, 200), '\''), [&] {
    Tokens tokens(declaration);
    Argument argument;
    argument.declaration = declaration;
    argument.role = role == Role::Input && tokens.accept("mut") ? Role::Mutable : role;
    argument.name = tokens.name();
    tokens.expect(":");
    if (tokens.accept("{")) {
      parse_choice(tokens, argument);
    } else if (tokens.accept("type")) {
      parse_type_pick(tokens, argument, scope);
    } else {
      const std::string type = tokens.name();
      argument.type_variable = scope.find_type(type);
      if (argument.type_variable < 0) argument.dtype = parse_dtype(type, type_names(scope.op()));
      tokens.accept("[") ? parse_tensor(tokens, argument) : parse_scalar(tokens, argument);
    }
    tokens.expect_end();
    if (argument.written() && !argument.is_tensor()) fail(OPL_MANIFEST_ERROR, "only a tensor can be written");
    return scope.declare(std::move(argument));
  });
}

void parse_dimensions(int position, Scope& scope) {
  Argument& argument = scope.op().arguments[position];
  if (!argument.is_tensor()) return;
  in_context(cat('\'', argument.declaration, '\''), [&] {
    Tokens tokens(argument.declaration);
    while (tokens.take() != "[") {
    }
    if (tokens.accept("]")) return;
    argument.starred = tokens.accept("*");
    const bool scratch = argument.role == Role::Scratch;
    do {
      if (tokens.peek() == "*") fail(OPL_MANIFEST_ERROR, "only the first dimension can have a star");
      if (argument.dimensions.size() == OPL_MAX_RANK) {
        fail(OPL_MANIFEST_ERROR, "more than the limit of ", int{OPL_MAX_RANK}, " dimensions");
      }
      argument.dimensions.push_back(
          parse_expression(tokens, scope, scratch ? ExpressionUse::Value : ExpressionUse::Dimension));
    } while (tokens.accept(","));
    tokens.expect("]");
    const int first = argument.dimensions[0].bare_slot();
    if (argument.starred && (first < 0 || scope.op().slots[first].kind != Slot::Kind::Size)) {
      fail(OPL_MANIFEST_ERROR, "a star must be followed by the name of a size, as in *rows");
    }
  });
}

}  // namespace opl
