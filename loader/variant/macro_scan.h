#pragma once

#include <set>

#include "support/text.h"

namespace opl {

// What the directives of some sources tell about includes whose names come from macros.
class MacroScan {
 public:
  void add(const Strings& directives);

  // All that looks like a header's name: "a/b.h", <a/b.h>, or a bare a/b.h that a macro may put in quotes.
  const std::set<std::string>& header_names() const { return header_names_; }
  // The operand of a __has_include whose name is put together, so that it need not be among those; else "".
  std::string assembled_question() const;

 private:
  void add_header_names(std::string_view line);

  std::set<std::string> header_names_;
  std::set<std::string> asked_;                                // macros that are operands of __has_include
  std::set<std::string> assembling_;                           // macros that take arguments
  std::set<std::pair<std::string, std::string>> starts_with_;  // a macro, and the first word of its text
};

}  // namespace opl
