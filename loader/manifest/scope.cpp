#include "manifest/scope.h"

#include <algorithm>

#include "support/error.h"

namespace opl {
namespace {

bool is_reserved(std::string_view name) {
  constexpr std::string_view kReserved[] = {"true", "false", "null", "stream", "backend", "allocator", "device"};
  return std::count(std::begin(kReserved), std::end(kReserved), name) != 0;
}

}  // namespace

bool Scope::is_free(const std::string& name) const {
  return is_identifier(name) && !is_reserved(name) && !slots_.contains(name) && !arguments_.contains(name) &&
         !find_literal(name);
}

void Scope::claim(const std::string& name) const {
  if (!is_identifier(name)) fail(OPL_MANIFEST_ERROR, "'", name, "' is not a name of letters, digits and underscores");
  if (is_reserved(name)) fail(OPL_MANIFEST_ERROR, "the name '", name, "' is reserved; choose another");
  if (slots_.contains(name) || arguments_.contains(name)) fail(OPL_MANIFEST_ERROR, "'", name, "' is declared twice");
}

int Scope::add_slot(Slot slot) {
  if (op_->slots.size() == kMostSlots)
    fail(OPL_MANIFEST_ERROR, "the op has more than the limit of ", kMostSlots, " names");
  op_->slots.push_back(std::move(slot));
  return static_cast<int>(op_->slots.size()) - 1;
}

int Scope::declare(Slot slot) {
  claim(slot.name);
  const std::string name = slot.name;
  return slots_[name] = add_slot(std::move(slot));
}

int Scope::declare(Argument argument) {
  const int position = static_cast<int>(op_->arguments.size());
  if (position == OPL_MAX_ARGUMENTS) {
    fail(OPL_MANIFEST_ERROR, "the op has more than the limit of ", position, " args, outputs and scratch tensors");
  }
  claim(argument.name);
  if (argument.form == Argument::Form::Type) {
    slots_[argument.name] = argument.slot = op_->types[argument.type_variable].slot;
  } else if (argument.form == Argument::Form::Integer || argument.form == Argument::Form::Choice) {
    argument.slot = declare(Slot{Slot::Kind::Scalar, argument.name, position});
  }
  arguments_[argument.name] = position;
  op_->arguments.push_back(std::move(argument));
  return position;
}

int Scope::property(const Slot& slot) {
  const auto found = std::find_if(op_->slots.begin(), op_->slots.end(), [&](const Slot& other) {
    return other.kind == slot.kind && other.argument == slot.argument && other.dimension == slot.dimension &&
           other.members == slot.members;
  });
  if (found != op_->slots.end()) return static_cast<int>(found - op_->slots.begin());
  const int added = add_slot(slot);
  if (slot.argument >= 0) op_->arguments[slot.argument].properties.push_back(added);
  return added;
}

int Scope::find_slot(const std::string& name) const {
  const auto found = slots_.find(name);
  return found == slots_.end() ? -1 : found->second;
}

int Scope::find_argument(const std::string& name) const {
  const auto found = arguments_.find(name);
  return found == arguments_.end() ? -1 : found->second;
}

int Scope::find_type(const std::string& name) const {
  for (size_t i = 0; i < op_->types.size(); ++i) {
    if (op_->types[i].name == name) return static_cast<int>(i);
  }
  return -1;
}

int Scope::tensor(const std::string& name) const {
  const int position = find_argument(name);
  if (position >= 0 && op_->arguments[position].is_tensor()) return position;
  Strings tensors;
  for (const auto& [other, at] : arguments_) {
    if (op_->arguments[at].is_tensor()) tensors.push_back(other);
  }
  fail(OPL_MANIFEST_ERROR, "'", name, "' is not a tensor of this op", suggest(name, tensors));
}

std::optional<int64_t> Scope::find_literal(const std::string& name) const {
  if (name == "true" || name == "false") return name == "true";
  std::optional<int64_t> value;
  for (const Argument& argument : op_->arguments) {
    const auto found = std::find(argument.choices.begin(), argument.choices.end(), name);
    if (found == argument.choices.end()) continue;
    if (value && *value != found - argument.choices.begin()) {
      fail(OPL_MANIFEST_ERROR, "'", name, "' has different positions in two choices; compare with a number");
    }
    value = found - argument.choices.begin();
  }
  if (const auto dtype = find_dtype(name); dtype && !value) return dtype->id;
  return value;
}

Strings Scope::names() const {
  Strings names;
  for (const auto& slot : slots_) names.push_back(slot.first);
  for (const auto& argument : arguments_) {
    if (!slots_.contains(argument.first)) names.push_back(argument.first);
  }
  return names;
}

}  // namespace opl
