#pragma once

#include "support/text.h"

namespace opl {

// C++ as the preprocessor first sees it: with continued lines joined, and without comments.
struct SourceText {
  explicit SourceText(std::string_view text);

  Strings directives;  // each starts with "#" and its word; #import is spelt #include
  std::string code;    // the other lines, with every string and character literal emptied
};

// Words, numbers, literals and operators. They point into `text`.
using CppTokens = std::vector<std::string_view>;
CppTokens cpp_tokens(std::string_view text);

}  // namespace opl
