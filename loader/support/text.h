#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace opl {

using Strings = std::vector<std::string>;

template <class Part>
void append(std::string& text, const Part& part) {
  if constexpr (std::is_same_v<Part, std::filesystem::path>) {
    text += part.native();
  } else if constexpr (std::is_integral_v<Part> && !std::is_same_v<Part, char>) {
    text += std::to_string(part);
  } else {
    text += part;
  }
}

template <class... Parts>
std::string cat(const Parts&... parts) {
  std::string text;
  (append(text, parts), ...);
  return text;
}

template <class Range>
std::string join(const Range& parts, std::string_view separator = ", ") {
  std::string text;
  bool first = true;
  for (const auto& part : parts) {
    if (!first) text += separator;
    first = false;
    append(text, part);
  }
  return text;
}

// Empty pieces are dropped.
Strings split(std::string_view text, char separator);
std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
std::string replace_all(std::string text, std::string_view from, std::string_view to);
std::optional<int64_t> parse_integer(std::string_view text);
std::string real_text(double value);

bool is_word_character(char c);
bool is_identifier(std::string_view text);

// The known name that it is a slip away from, if any.
std::optional<std::string> nearest_name(std::string_view name, const Strings& known);
// The end of a message about an unknown name: "; did you mean 'x'?" or, if none is close, "; expected one of a, b".
std::string suggest(std::string_view name, const Strings& known);

// Pointers to the strings and then a null, as C interfaces take lists.
std::vector<const char*> c_list(const Strings& strings);
Strings from_c_list(const char* const* list);

}  // namespace opl
