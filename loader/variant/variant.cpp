#include "variant/variant.h"

#include <algorithm>

#include "support/error.h"

namespace opl {

Variant Variant::of(const Op& op, const Step& step, Values& values) {
  Variant variant{&op, &step, {}};
  for_each_variant_slot(op, step, [&](int slot) { variant.values.push_back(values.try_slot(slot).value()); });
  return variant;
}

std::string Variant::label() const {
  const auto words = VariantName::of("", *this).values;
  Strings unshown;
  for (const auto& word : words) {
    if (substitute(step->entry, {word}) == step->entry) unshown.push_back(cat(word.first, '=', word.second));
  }
  return substitute(step->entry, words) + (unshown.empty() ? "" : cat(" [", join(unshown), ']'));
}

void set_device_facts(const Op& op, const OplFacts& facts, Values& values) {
  for (int i = 0; i < std::ssize(op.slots); ++i) {
    const Slot::Kind kind = op.slots[i].kind;
    if (kind == Slot::Kind::Units && facts.units != 0) values.set(i, facts.units);
    if (kind == Slot::Kind::Warp && facts.warp != 0) values.set(i, facts.warp);
    if (kind == Slot::Kind::Shared && facts.shared != 0) values.set(i, facts.shared);
  }
}

VariantName VariantName::of(const std::string& op_set, const Variant& variant) {
  VariantName name{op_set, variant.op->name, variant.step->entry, {}};
  auto value = variant.values.begin();
  for_each_variant_slot(*variant.op, *variant.step, [&](int position) {
    const Slot& slot = variant.op->slots[position];
    name.values[slot.name] = slot.kind == Slot::Kind::Type ? DType{*value}.name() : cat(*value);
    ++value;
  });
  return name;
}

Variant VariantName::in(const Op& current, const Step& step) const {
  Variant variant{&current, &step, {}};
  const auto text_of = [&](const std::string& name) {
    if (!values.contains(name)) fail(OPL_NOT_AVAILABLE, "it gives no value for ", name);
    return values.at(name);
  };
  for (const TypeVariable& type : current.types) {
    const DType dtype = find_dtype(text_of(type.name)).value_or(DType{});
    if (std::count(type.dtypes.begin(), type.dtypes.end(), dtype) == 0) {
      fail(OPL_NOT_AVAILABLE, type.name, " cannot be '", text_of(type.name), "'");
    }
    variant.values.push_back(dtype.id);
  }
  for (const int constant : step.constants) {
    const Slot& slot = current.slots[constant];
    const std::optional<int64_t> value = parse_integer(text_of(slot.name));
    const std::vector<int64_t> outcomes = slot.definition.outcomes();
    if (!value || (!outcomes.empty() && std::count(outcomes.begin(), outcomes.end(), *value) == 0)) {
      fail(OPL_NOT_AVAILABLE, slot.name, " cannot be '", text_of(slot.name), "'");
    }
    variant.values.push_back(*value);
  }
  return variant;
}

std::string variant_text(const Variant& variant, int impl) {
  Strings values;
  for (const auto& [name, value] : VariantName::of("", variant).values) values.push_back(cat(name, '=', value));
  return cat(variant.op->name, '.', impl, ':', join(values, ","));
}

TypedVariant::TypedVariant(const std::string& text) {
  const size_t colon = std::min(text.find(':'), text.size());
  const Strings head = split(text.substr(0, colon), '.');
  const int64_t number = head.size() == 2 ? parse_integer(head[1]).value_or(0) : 0;
  bool is_well_formed = number >= 1 && number <= kMostSteps;
  for (const std::string& item : split(text.substr(std::min(colon + 1, text.size())), ',')) {
    const Strings sides = split(item, '=');
    is_well_formed = is_well_formed && sides.size() == 2 && name.values.emplace(trim(sides[0]), trim(sides[1])).second;
  }
  if (!is_well_formed)
    fail(OPL_ARGUMENT_ERROR, "a variant is written as in rms_norm.1:T=f32,BLOCK=256, not '", text, "'");
  name.op = head[0];
  impl = static_cast<int>(number);
}

std::string substitute(const std::string& text, const std::map<std::string, std::string>& words) {
  std::string result;
  bool in_string = false;
  for (auto at = text.begin(); at != text.end();) {
    auto end = std::find_if_not(at, text.end(), is_word_character);
    if (end == at) end += *at == '\\' && at + 1 != text.end() ? 2 : 1;
    const std::string token(at, end);
    in_string = in_string != (token == "\"");
    const auto found = in_string ? words.end() : words.find(token);
    result += found == words.end() ? token : found->second;
    at = end;
  }
  return result;
}

}  // namespace opl
