#include "call/arguments.h"

#include <algorithm>

#include "support/error.h"

namespace opl {
namespace {

using Form = Argument::Form;

std::string describe(const OplValue& value) {
  switch (value.kind) {
    case OPL_VALUE_NONE:
      return "None";
    case OPL_VALUE_TENSOR:
      return "a tensor";
    case OPL_VALUE_INT:
      return cat("the integer ", value.as.integer);
    case OPL_VALUE_FLOAT:
      return cat("the float ", real_text(value.as.real));
    case OPL_VALUE_TEXT:
      return cat("the text '", value.as.text ? value.as.text : "", "'");
    default:
      return cat("a value of unknown kind ", value.kind);
  }
}

std::string wanted(const Argument& argument) {
  switch (argument.form) {
    case Form::Tensor:
      return "a tensor";
    case Form::Integer:
      return argument.dtype == kBool ? "true or false" : "an integer that fits " + argument.dtype.name();
    case Form::Real:
      return "a number";
    case Form::Choice:
      return cat("one of '", join(argument.choices, "', '"), "'");
    default:
      return "a dtype";
  }
}

std::string device_text(OplDevice device) {
  return device.type == OPL_DEVICE_CPU ? "the CPU" : cat("device ", device.id, " of DLPack type ", device.type);
}

}  // namespace

CopiedArguments::CopiedArguments(Arguments arguments) : count_(arguments.count) {
  for (size_t i = 0; i < count_; ++i) {
    values_[i] = arguments.values[i];
    if (values_[i].kind != OPL_VALUE_TENSOR || !is_well_formed(values_[i].as.tensor)) continue;
    OplTensor& tensor = tensors_[i] = *values_[i].as.tensor;
    for (int k = 0; k < tensor.ndim; ++k) {
      shapes_[i][k] = tensor.shape[k];
      strides_[i][k] = tensor.strides ? tensor.strides[k] : 0;
    }
    tensor.shape = shapes_[i];
    if (tensor.strides) tensor.strides = strides_[i];
    values_[i].as.tensor = &tensor;
  }
}

int64_t word_value(const Argument& argument, const char* text) {
  if (!text) return -1;
  if (argument.form == Form::Type) return find_dtype(text).value_or(DType{-1}).id;
  const auto found = std::find(argument.choices.begin(), argument.choices.end(), text);
  return found == argument.choices.end() ? -1 : found - argument.choices.begin();
}

OplDevice common_device(const Op& op, Arguments arguments) {
  OplDevice device{OPL_DEVICE_CPU, 0};
  const Argument* first = nullptr;
  for (size_t i = 0; i < arguments.count; ++i) {
    if (arguments[i].kind != OPL_VALUE_TENSOR) continue;
    const Argument& argument = op.arguments[i];
    const OplTensor* tensor = arguments[i].as.tensor;
    if (!tensor || tensor->ndim < 0 || (tensor->ndim > 0 && !tensor->shape)) {
      fail(OPL_ARGUMENT_ERROR, argument.name, " is a null or malformed tensor");
    }
    if (tensor->ndim > OPL_MAX_RANK) {
      fail(OPL_ARGUMENT_ERROR, argument.name, " has ", tensor->ndim, " dimensions; the limit is ", int{OPL_MAX_RANK});
    }
    const OplDevice own = tensor->device.type == OPL_DEVICE_CPU ? OplDevice{OPL_DEVICE_CPU, 0} : tensor->device;
    if (!first) {
      first = &argument;
      device = own;
    } else if (own.type != device.type || own.id != device.id) {
      fail(OPL_ARGUMENT_ERROR, argument.name, " is on ", device_text(own), ", but ", first->name, " is on ",
           device_text(device), "; move them to one device");
    }
  }
  return device;
}

void wrong_kind(const Argument& argument, const OplValue& value) {
  if (value.kind == OPL_VALUE_OMITTED)
    fail(OPL_ARGUMENT_ERROR, argument.name, " is missing (", argument.declaration, ")");
  fail(OPL_ARGUMENT_ERROR, argument.name, " must be ", wanted(argument), ", not ", describe(value), " (",
       argument.declaration, ")");
}

int64_t integer_value(const Argument& argument, const OplValue& value) {
  if (value.kind == OPL_VALUE_OMITTED && argument.default_value.kind == OPL_VALUE_INT)
    return argument.default_value.as.integer;
  if (argument.form == Form::Integer) {
    if (value.kind == OPL_VALUE_INT && argument.dtype.holds(value.as.integer)) return value.as.integer;
  } else if (value.kind == OPL_VALUE_TEXT) {
    if (const int64_t number = word_value(argument, value.as.text); number >= 0) return number;
  }
  wrong_kind(argument, value);
}

void check_real(const Argument& argument, const OplValue& value) {
  const uint32_t kind = value.kind == OPL_VALUE_OMITTED ? argument.default_value.kind : value.kind;
  if (kind != OPL_VALUE_FLOAT && kind != OPL_VALUE_INT) wrong_kind(argument, value);
}

}  // namespace opl
