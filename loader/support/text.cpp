#include "support/text.h"

#include <algorithm>
#include <charconv>
#include <numeric>
#include <utility>

namespace opl {
namespace {

// Swapping two neighbours counts as one slip.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<size_t> last = row;
  for (size_t i = 0; i < a.size(); ++i) {
    const std::vector<size_t> before_last = std::exchange(last, row);
    row[0] = i + 1;
    for (size_t j = 0; j < b.size(); ++j) {
      row[j + 1] = std::min({row[j] + 1, last[j + 1] + 1, last[j] + (a[i] == b[j] ? 0 : 1)});
      if (i > 0 && j > 0 && a[i] == b[j - 1] && a[i - 1] == b[j])
        row[j + 1] = std::min(row[j + 1], before_last[j - 1] + 1);
    }
  }
  return row.back();
}

}  // namespace

Strings split(std::string_view text, char separator) {
  Strings pieces;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    if (end > start) pieces.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t start = text.find_first_not_of(kSpace);
  return start == std::string_view::npos ? "" : text.substr(start, text.find_last_not_of(kSpace) - start + 1);
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  std::string result;
  size_t start = 0;
  for (size_t at = 0; (at = text.find(from, start)) != std::string::npos; start = at + from.size()) {
    result.append(text, start, at - start).append(to);
  }
  return start == 0 ? std::move(text) : std::move(result.append(text, start));
}

std::optional<int64_t> parse_integer(std::string_view text) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::string real_text(double value) {
  char digits[32];
  return {digits, std::to_chars(digits, digits + sizeof digits, value).ptr};
}

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

bool is_identifier(std::string_view text) {
  return !text.empty() && (text[0] < '0' || text[0] > '9') && std::all_of(text.begin(), text.end(), is_word_character);
}

std::optional<std::string> nearest_name(std::string_view name, const Strings& known) {
  constexpr size_t kLongestName = 100;
  const std::string wanted = lower(name.substr(0, kLongestName));
  std::optional<std::string> nearest;
  size_t least = std::min(wanted.size(), wanted.size() / 3 + 2);
  for (const std::string& candidate : known) {
    const size_t distance = edit_distance(wanted, lower(candidate));
    // Two short names are always close.
    if (distance < least && 2 * distance <= std::max(wanted.size(), candidate.size())) {
      least = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

std::string suggest(std::string_view name, const Strings& known) {
  constexpr size_t kMostListed = 24;
  if (const std::optional<std::string> nearest = nearest_name(name, known))
    return cat("; did you mean '", *nearest, "'?");
  return known.empty() || known.size() > kMostListed ? "" : cat("; expected one of ", join(known));
}

std::vector<const char*> c_list(const Strings& strings) {
  std::vector<const char*> list;
  list.reserve(strings.size() + 1);
  for (const std::string& text : strings) list.push_back(text.c_str());
  list.push_back(nullptr);
  return list;
}

Strings from_c_list(const char* const* list) {
  Strings strings;
  while (list && *list) strings.emplace_back(*list++);
  return strings;
}

}  // namespace opl
