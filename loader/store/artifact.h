#pragma once

#include <optional>

#include "oploader/plugin.h"
#include "variant/recipe.h"
#include "variant/variable_uses.h"

namespace opl {

// Code for one key and one target. docs/formats.md describes the file.
struct Artifact {
  std::string key;
  std::string target;         // with its backend
  std::string toolchain;      // its id
  std::string compiler;       // its version, in words
  uint32_t code_version = 0;  // the plugin's
  std::string build_target;   // what the JIT asked for, with its backend; empty if it was built ahead of time
  VariantName variant;
  std::string label;
  std::optional<std::vector<OplParamType>> signature;
  std::optional<VariableUses> variables;
  std::string metadata;
  std::string code;

  // These three are kept encoded, since a hit has no need to parse them.
  std::string inputs_text;
  std::string source_dependencies;
  // What ties it to the machine that built it, as do the aliases. Bundles and format 1 have neither.
  std::optional<std::string> system_dependencies;
  std::string aliases;

  Inputs inputs() const;
  void set_inputs(const Inputs& inputs);
  // As a bundle holds it: the same bytes from any machine.
  Artifact for_shipping() const;

  std::string encode() const;
  // Fails, with the reason, on bytes that are damaged or of a later format.
  static Artifact decode(std::string_view bytes);
};

}  // namespace opl
