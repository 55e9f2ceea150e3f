#include "api/describe.h"

namespace opl {
namespace {

using Form = Argument::Form;
using Operation = Expression::Operation;

// In the order of Operation, from Negate on.
constexpr std::pair<const char*, int> kOperations[] = {
    {"negate", 1}, {"!", 1},   {"~", 1},   {"*", 2},        {"/", 2},         {"%", 2},     {"+", 2},
    {"-", 2},      {"<<", 2},  {">>", 2},  {"<", 2},        {"<=", 2},        {">", 2},     {">=", 2},
    {"==", 2},     {"!=", 2},  {"&", 2},   {"^", 2},        {"|", 2},         {"&&", 2},    {"||", 2},
    {"?", 3},      {"min", 2}, {"max", 2}, {"ceil_div", 2}, {"next_pow2", 1}, {"sizeof", 1}};
static_assert(std::size(kOperations) == static_cast<int>(Operation::SizeOf) - static_cast<int>(Operation::Negate) + 1);

Json tree(const Op& op, const Expression& expression, size_t position) {
  const Expression::Node& node = expression.nodes[position];
  if (node.operation == Operation::Number) return node.value;
  if (node.operation == Operation::Name) return op.slots[node.value].name;
  const auto [name, count] = kOperations[static_cast<int>(node.operation) - static_cast<int>(Operation::Negate)];
  Json list = Json::array({name});
  for (int k = 0; k < count; ++k) list.push_back(tree(op, expression, node.operands[k]));
  return list;
}

Json tree(const Op& op, const Expression& expression) { return tree(op, expression, expression.nodes.size() - 1); }

Json default_json(const Argument& argument) {
  const OplValue& value = argument.default_value;
  if (value.kind == OPL_VALUE_FLOAT) return value.as.real;
  if (value.kind != OPL_VALUE_INT) return nullptr;
  if (argument.form == Form::Choice) return argument.choices[value.as.integer];
  if (argument.form == Form::Type) return DType{value.as.integer}.framework_name();
  return argument.dtype == kBool ? Json(value.as.integer != 0) : Json(value.as.integer);
}

Json argument_json(const Op& op, const Argument& argument) {
  constexpr const char* kForms[] = {"tensor", "integer", "real", "choice", "dtype"};
  const bool is_bool = argument.form == Form::Integer && argument.dtype == kBool;
  const bool output = argument.role == Argument::Role::Output;
  Json dimensions = Json::array();
  for (const Expression& dimension : argument.dimensions) dimensions.push_back(tree(op, dimension));
  return {{"name", argument.name},
          {"declaration", argument.declaration},
          {"form", is_bool ? "bool" : kForms[static_cast<int>(argument.form)]},
          {"type", argument.type_variable >= 0     ? Json(op.types[argument.type_variable].name)
                   : argument.form == Form::Choice ? Json()
                                                   : Json(argument.dtype.framework_name())},
          {"output", output},
          {"written", argument.written()},
          {"optional", argument.optional},
          {"required", !output && argument.default_value.kind == OPL_VALUE_OMITTED},
          {"default", default_json(argument)},
          {"choices", argument.choices},
          {"starred", argument.starred},
          {"dimensions", dimensions}};
}

Json source_json(const Op& op, const ValueSource& source) {
  constexpr const char* kKinds[] = {"given type", "default type", "first type", "dimension", "absence"};
  Strings needs;
  for (const int slot : source.needs) needs.push_back(op.slots[slot].name);
  return {{"name", op.slots[source.slot].name},
          {"kind", kKinds[static_cast<int>(source.kind)]},
          {"argument", source.argument},
          {"dimension", source.dimension},
          {"needs", needs}};
}

// The slots that the op's own declarations reach; impls have others, which may share their names.
SlotSet declared_slots(const Op& op) {
  SlotSet read;
  for (int i = 0; i < op.passed_count; ++i) {
    for (const Expression& dimension : op.arguments[i].dimensions) read |= slots_read(dimension, op.slots);
  }
  return read;
}

}  // namespace

Json op_json(const Op& op) {
  Json entry{{"name", op.name}, {"doc", op.doc}, {"arguments", Json::array()}, {"sources", Json::array()}};
  for (const char* key : {"types", "dtype_ids", "let"}) entry[key] = Json::object();
  for (int i = 0; i < op.passed_count; ++i) entry["arguments"].push_back(argument_json(op, op.arguments[i]));
  for (const TypeVariable& type : op.types) {
    for (const DType dtype : type.dtypes) {
      entry["types"][type.name].push_back(dtype.framework_name());
      entry["dtype_ids"][dtype.framework_name()] = dtype.id;
    }
  }
  for (const ValueSource& source : op.type_sources) entry["sources"].push_back(source_json(op, source));
  for (const ValueSource& source : op.size_sources) entry["sources"].push_back(source_json(op, source));
  const SlotSet declared = declared_slots(op);
  for (size_t i = 0; i < op.slots.size(); ++i) {
    if (declared[i] && op.slots[i].kind == Slot::Kind::Let)
      entry["let"][op.slots[i].name] = tree(op, op.slots[i].definition);
  }
  return entry;
}

}  // namespace opl
