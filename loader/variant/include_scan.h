#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace opl {

struct Include {
  std::string name;
  bool quoted;
  bool next;  // #include_next
};

struct Includes {
  std::vector<Include> named;
  bool computed = false;  // a macro gives some include its name
};

// Finds #include and __has_include in the text, whatever #if they are under.
Includes scan_includes(std::string_view text);

bool has_header_extension(std::string_view name);

}  // namespace opl
