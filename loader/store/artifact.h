#pragma once

#include <optional>

#include "oploader/plugin.h"
#include "variant/recipe.h"

namespace opl {

// One variant built for one target. docs/formats.md describes the file.
struct Artifact {
  std::string key;
  std::string target;     // with its backend
  std::string toolchain;  // its id
  std::string compiler;   // its version, in words
  std::string jit_for;    // the device that wanted it, unless it was built ahead of time
  VariantName variant;
  std::string label;
  std::optional<std::vector<OplParamType>> signature;
  std::string metadata;
  std::string code;

  // Kept as text, since a hit has no need to parse it.
  std::string inputs_text;
  Inputs inputs() const;
  void set_inputs(const Inputs& inputs);

  std::string encode() const;
  // Fails, with the reason, on bytes that are damaged or of a later format.
  static Artifact decode(std::string_view bytes);
};

}  // namespace opl
