#pragma once

#include <map>
#include <string>
#include <vector>

#include "manifest/model.h"
#include "oploader/plugin.h"

namespace opl {

// A step with its types and constants fixed.
struct Variant {
  const Op* op;
  const Step* step;
  std::vector<int64_t> values;  // of the slots that for_each_variant_slot() visits

  static Variant of(const Op& op, const Step& step, Values& values);
  // The entry with its names filled in, then any that it does not show: "rms_norm<f32, 256>", "fill [T=f32]".
  std::string label() const;
  bool operator==(const Variant&) const = default;
};

template <class Visit>
void for_each_variant_slot(const Op& op, const Step& step, Visit visit) {
  for (const TypeVariable& type : op.types) visit(type.slot);
  for (const int constant : step.constants) visit(constant);
}

// Facts that are 0 stay unknown.
void set_device_facts(const Op& op, const OplFacts& facts, Values& values);

// Names a variant in a way that outlives the process, and most edits to the manifest and the sources.
struct VariantName {
  std::string op_set;
  std::string op;
  std::string entry;  // as the manifest has it
  std::map<std::string, std::string> values;

  static VariantName of(const std::string& op_set, const Variant& variant);
  // What it means for a step of today's op. Fails with the reason if it no longer applies.
  Variant in(const Op& op, const Step& step) const;
};

// A variant of the op's impl of that number, as one types it: "rms_norm.1:BLOCK=256,T=f32".
std::string variant_text(const Variant& variant, int impl);

// Such text, taken apart. The name has no op set and no entry.
struct TypedVariant {
  explicit TypedVariant(const std::string& text);

  VariantName name;
  int impl = 0;
};

// Replaces each whole word of `text` that is a key of `words`, outside string literals.
std::string substitute(const std::string& text, const std::map<std::string, std::string>& words);

}  // namespace opl
