#include "manifest/op_parser.h"

#include "manifest/declaration.h"
#include "manifest/expression_parser.h"
#include "manifest/impl_parser.h"
#include "manifest/params_parser.h"
#include "manifest/value_sources.h"
#include "support/error.h"
#include "support/json.h"

namespace opl {
namespace {

void parse_types(const JsonObject& object, Scope& scope) {
  object.for_each("types", [&](const std::string& name, const Json& dtypes) {
    if (find_dtype(name)) fail(OPL_MANIFEST_ERROR, "a type variable cannot be named like a dtype");
    if (!dtypes.is_array() || dtypes.empty()) fail(OPL_MANIFEST_ERROR, "expected a list of dtypes");
    TypeVariable type{name, {}, scope.declare(Slot{Slot::Kind::Type, name})};
    for (const Json& dtype : dtypes) type.dtypes.push_back(parse_dtype(expression_text(dtype)));
    scope.op().types.push_back(std::move(type));
  });
}

void parse_arguments(const JsonObject& object, Scope& scope) {
  Op& op = scope.op();
  for (const std::string& text : object.texts("args")) {
    in_context("args", [&] { declare_argument(text, Argument::Role::Input, scope); });
  }
  bool required_follows = false;
  for (auto argument = op.arguments.rbegin(); argument != op.arguments.rend(); ++argument) {
    if (argument->optional && required_follows) argument->default_value = {};
    required_follows = required_follows || argument->default_value.kind == OPL_VALUE_OMITTED;
  }
  for (const std::string& text : object.texts("outputs")) {
    in_context("outputs", [&] { declare_argument(text, Argument::Role::Output, scope); });
  }
  op.passed_count = static_cast<int>(op.arguments.size());

  const Json let = object.object("let");
  in_context("let", [&] { declare_definitions(let, Slot::Kind::Let, scope); });
  for (int i = 0; i < op.passed_count; ++i) {
    in_context(op.arguments[i].role == Argument::Role::Output ? "outputs" : "args",
               [&] { parse_dimensions(i, scope); });
  }
  in_context("let", [&] { parse_definitions(let, scope); });
}

void parse_range(const std::string& name, const Json& bounds, Scope& scope) {
  Argument& argument = scope.op().arguments[scope.tensor(name)];
  const auto integral = [](DType dtype) { return dtype.is_integer(); };
  const std::vector<DType> dtypes =
      argument.type_variable < 0 ? std::vector{argument.dtype} : scope.op().types[argument.type_variable].dtypes;
  if (argument.role == Argument::Role::Output || !std::all_of(dtypes.begin(), dtypes.end(), integral)) {
    fail(OPL_MANIFEST_ERROR, "only an input of integers can have a range");
  }
  if (!bounds.is_array() || bounds.size() != 2) fail(OPL_MANIFEST_ERROR, "expected [least, most]");
  argument.least = parse_expression(bounds[0], scope);
  argument.most = parse_expression(bounds[1], scope);
}

void parse_inplace(const std::string& name, const Json& inputs, const Scope& scope) {
  Argument& output = scope.op().arguments[scope.tensor(name)];
  if (output.role != Argument::Role::Output || output.zeroed)
    fail(OPL_MANIFEST_ERROR, "expected an output that is not zeroed");
  for (const Json& input : inputs.is_array() ? inputs : Json::array({inputs})) {
    output.inplace.push_back(scope.tensor(expression_text(input)));
    if (scope.op().arguments[output.inplace.back()].role == Argument::Role::Output) {
      fail(OPL_MANIFEST_ERROR, "'", expression_text(input), "' is not an input");
    }
  }
}

double example_number(const Json& value, const Scope& scope) {
  if (value.is_number()) return value.get<double>();
  const std::optional<int64_t> literal = scope.find_literal(expression_text(value));
  if (!literal) fail(OPL_MANIFEST_ERROR, "expected a number, a bool, a dtype or a choice");
  return static_cast<double>(*literal);
}

void parse_example_values(const Json& value, Argument& argument, const Scope& scope) {
  ExampleValues& example = argument.example;
  if (!value.is_object()) {
    const Json flat = value.is_array() ? value : Json::array({value});
    for (const Json& item : flat) {
      if (item.is_array()) {
        parse_example_values(item, argument, scope);
      } else {
        example.literal.push_back(example_number(item, scope));
      }
    }
    return;
  }
  const JsonObject object(value, {"min", "max", "distinct"}, OPL_MANIFEST_ERROR);
  example.distinct = object.flag("distinct");
  if (!object.find("min") && !object.find("max")) return;
  example.bounds = {example_number(object.required("min"), scope), example_number(object.required("max"), scope)};
  if (example.bounds->first > example.bounds->second) fail(OPL_MANIFEST_ERROR, "min is greater than max");
}

void parse_example(const std::string& name, const Json& value, const Scope& scope) {
  Op& op = scope.op();
  const int slot = scope.find_slot(name);
  if (const int argument = scope.find_argument(name); argument >= 0) {
    parse_example_values(value, op.arguments[argument], scope);
  } else if (slot >= 0 && op.slots[slot].kind == Slot::Kind::Size) {
    for (const Json& size : value.is_array() ? value : Json::array({value})) {
      if (!size.is_number_unsigned()) fail(OPL_MANIFEST_ERROR, "expected a size or a list of sizes");
      op.example_sizes[slot].push_back(size.get<int64_t>());
    }
  } else if (name == "tolerance") {
    op.tolerance = example_number(value, scope);
  } else {
    Strings known = scope.names();
    known.emplace_back("tolerance");
    fail(OPL_MANIFEST_ERROR, "not a size, an argument or 'tolerance'", suggest(name, known));
  }
}

}  // namespace

Op parse_op(const std::string& name, const Json& value) {
  const JsonObject object(
      value, {"doc", "types", "args", "outputs", "let", "require", "ranges", "inplace", "example", "impls"},
      OPL_MANIFEST_ERROR);
  Op op;
  op.name = name;
  op.doc = object.text("doc");
  Scope scope(op);
  parse_types(object, scope);
  parse_arguments(object, scope);
  list_value_sources(op);
  for (const std::string& text : object.texts("require")) {
    op.require.push_back(in_context("require", [&] { return parse_expression(text, scope); }));
  }
  object.for_each("ranges", [&](const std::string& key, const Json& member) { parse_range(key, member, scope); });
  object.for_each("inplace", [&](const std::string& key, const Json& member) { parse_inplace(key, member, scope); });
  object.for_each("example", [&](const std::string& key, const Json& member) { parse_example(key, member, scope); });
  for (const Json& impl : object.array("impls")) {
    in_context(cat("impl ", op.impls.size() + 1), [&] { op.impls.push_back(parse_impl(impl, scope)); });
  }
  if (op.impls.empty()) fail(OPL_MANIFEST_ERROR, "impls: the op needs at least one");
  mark_integers_in_params(op);
  return op;
}

}  // namespace opl
