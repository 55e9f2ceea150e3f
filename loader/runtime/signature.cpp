#include "runtime/signature.h"

#include "support/error.h"

namespace opl {
namespace {

using Form = Param::Form;

bool is_pointer(OplParamType type) { return (type.flags & OPL_TYPE_POINTER) != 0; }

std::string describe(OplParamType type) {
  std::string name = dtype_of(type).name();
  if (type.code == OPL_TYPE_VOID) name = "void";
  if (type.code == OPL_TYPE_FUNCTION) name = "function";
  if (type.code == OPL_TYPE_OTHER) name = cat("(a type of ", type.bytes, " bytes)");
  return cat((type.flags & OPL_TYPE_CONST) != 0 ? "const " : "", name, is_pointer(type) ? "*" : "");
}

DType element_type(const Variant& variant, const Argument& argument) {
  return argument.type_variable < 0 ? argument.dtype : DType{variant.values[argument.type_variable]};
}

std::string tensor_mismatch(const Variant& variant, const Param& param, OplParamType type) {
  const Argument& argument = variant.op->arguments[param.argument];
  const DType dtype = element_type(variant, argument);
  if (!is_pointer(type) || type.code == OPL_TYPE_FUNCTION) return "a tensor needs a pointer";
  if (param.cast) return "";
  const auto& spellings = variant.step->spellings;
  const auto spelt =
      argument.type_variable < 0 ? spellings.end() : spellings.find(variant.op->types[argument.type_variable].slot);
  const bool any_of_its_size = spelt != spellings.end() && spelt->second.contains(dtype.id);
  if (type.code != OPL_TYPE_VOID && (type.bytes != dtype.bytes() || (type.code != dtype.code() && !any_of_its_size))) {
    return cat(argument.name, " holds ", dtype.name(), "; change one of them, or write cast(", argument.name, ")");
  }
  if (!argument.written() && (type.flags & OPL_TYPE_CONST) == 0) {
    return cat(argument.name, " is not declared mut; make the pointer const, declare it mut, or write cast(",
               argument.name, ")");
  }
  return "";
}

std::string mismatch(const Variant& variant, const Param& param, OplParamType type) {
  const DType dtype = is_pointer(type) ? DType{} : dtype_of(type);
  const bool real = dtype == kF32 || dtype == kF64;
  const bool integer = dtype.bits() != 0 && dtype.bits() <= 64 && dtype.is_integer();
  if (param.stated && !is_pointer(type) && *param.stated != dtype) return "the param states " + param.stated->name();
  switch (param.form) {
    case Form::Tensor:
      return tensor_mismatch(variant, param, type);
    case Form::Real:
      return real ? "" : "that needs float or double";
    case Form::Number:
      if (real && param.expression.divides_integers())
        return "that divides integers, which drops the fraction; write 1.0 / n for 1 / n, or name the integer in `let`";
      if (param.expression.is_real()) return real ? "" : "that needs float or double";
      return real || integer ? "" : "that needs an integer, bool, enum, float or double";
    case Form::Begin:
    case Form::End:
      return integer ? "" : "that needs an integer";
    case Form::DType:
      return "";
    case Form::Allocator:
      return type.code == OPL_TYPE_FUNCTION ? "" : "that needs void* (*)(size_t)";
    default:
      return is_pointer(type) ? "" : "that needs a pointer";
  }
}

OplParamType param_type(DType dtype, int flags = 0) {
  return {static_cast<uint8_t>(dtype.code()), static_cast<uint8_t>(flags), static_cast<uint16_t>(dtype.bytes())};
}

OplParamType stated_type(const Variant& variant, const Param& param) {
  const Op& op = *variant.op;
  if (param.form == Form::Tensor) {
    const Argument& argument = op.arguments[param.argument];
    return param_type(element_type(variant, argument), OPL_TYPE_POINTER | (argument.written() ? 0 : OPL_TYPE_CONST));
  }
  if (param.form == Form::Allocator) return {OPL_TYPE_FUNCTION, OPL_TYPE_POINTER, 0};
  if (param.form == Form::Null || param.form == Form::Stream) return {OPL_TYPE_VOID, OPL_TYPE_POINTER, 0};
  if (param.form == Form::Text) return {OPL_TYPE_TEXT, OPL_TYPE_POINTER | OPL_TYPE_CONST, 1};
  if (param.form == Form::DType) return {OPL_TYPE_DTYPE, 0, sizeof(OplDType)};
  if (param.stated) return param_type(*param.stated);
  if (param.form == Form::Number && param.wrapping != 0) return param_type(param.expression.is_real() ? kF64 : kI64);
  if (param.form == Form::Real) return param_type(op.arguments[param.argument].dtype);
  if (const int slot = param.expression.bare_slot(); slot >= 0 && op.slots[slot].kind == Slot::Kind::Scalar) {
    return param_type(op.arguments[op.slots[slot].argument].dtype);
  }
  fail(OPL_MANIFEST_ERROR, "params: no compiler can tell the type of '", param.text, "' in ", variant.step->entry,
       "; state it, as in '", param.text, ": i64'");
}

}  // namespace

void check_signature(const Variant& variant, const Signature& signature) {
  const std::vector<Param>& params = variant.step->params;
  if (params.size() != signature.size()) {
    Strings types;
    Strings texts;
    for (const OplParamType type : signature) types.push_back(describe(type));
    for (const Param& param : params) texts.push_back(param.text);
    fail_for_good(OPL_COMPILE_ERROR, variant.label(), " takes ", types.size(), " parameters (", join(types),
                  "), but params lists ", texts.size(), " (", join(texts), ")");
  }
  for (size_t i = 0; i < params.size(); ++i) {
    const std::string problem = mismatch(variant, params[i], signature[i]);
    if (problem.empty()) continue;
    fail_for_good(OPL_COMPILE_ERROR, "parameter ", i + 1, " of ", variant.label(), " is ", describe(signature[i]),
                  " and is passed '", params[i].text, "', but ", problem);
  }
}

Signature stated_signature(const Variant& variant) {
  Signature signature;
  for (const Param& param : variant.step->params)
    signature.emplace_back(stated_type(variant, param)).flags |= param.wrapping;
  return signature;
}

}  // namespace opl
