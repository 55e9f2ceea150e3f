#include "variant/recipe.h"

#include "support/hash.h"

namespace opl {
namespace {

std::map<std::string, std::string> cpp_spellings(const Variant& variant) {
  std::map<std::string, std::string> words;
  auto next = variant.values.begin();
  for_each_variant_slot(*variant.op, *variant.step, [&](int position) {
    const Slot& slot = variant.op->slots[position];
    const int64_t value = *next++;
    const auto spelt = variant.step->spellings.find(position);
    if (spelt != variant.step->spellings.end() && spelt->second.contains(value)) {
      words[slot.name] = spelt->second.at(value);
    } else if (slot.kind == Slot::Kind::Type) {
      words[slot.name] = "opl_" + DType{value}.name();
    } else {
      words[slot.name] = value < 0 ? cat('(', value, ')') : cat(value);
    }
  });
  return words;
}

}  // namespace

Recipe::Recipe(const Variant& variant, Sources& sources)
    : variant(variant), entry(variant.step->entry), sources(&sources) {
  const Step& step = *variant.step;
  if (!step.has_source()) return;
  const auto words = cpp_spellings(variant);
  entry = substitute(step.entry, words);
  Strings lasting{step.source.file.filename(), entry};
  for (const auto& [name, value] : step.defines) {
    defines.push_back(cat(name, '=', substitute(value, words)));
    if (defines.back() != cat(name, '=', value)) lasting.push_back(defines.back());
  }
  source = &sources.get(step.source);
  key = digest_list({source->snapshot.digest, step.kind, entry, digest_list(defines), digest_list(step.flags)});
  lineage = digest_list(lasting).substr(0, kLineageLength);
}

Inputs Recipe::inputs() const {
  Inputs inputs = sources->inputs(*source);
  inputs["the kind"] = variant.step->kind;
  inputs["the flags"] = join(variant.step->flags, " ");
  for (const std::string& define : defines) {
    const size_t equals = define.find('=');
    inputs["the define " + define.substr(0, equals)] = define.substr(equals + 1);
  }
  return inputs;
}

Strings changed_inputs(const Inputs& before, const Inputs& now) {
  Strings changed;
  for (const auto& [name, value] : now) {
    const auto old = before.find(name);
    if (old == before.end()) {
      changed.push_back(name + " (new)");
    } else if (old->second != value) {
      changed.push_back(name.starts_with("the ") ? cat(name, " ('", old->second, "', now '", value, "')") : name);
    }
  }
  for (const auto& old : before) {
    if (!now.contains(old.first)) changed.push_back(old.first + " (no longer used)");
  }
  return changed;
}

}  // namespace opl
