#include "variant/include_scan.h"

#include <algorithm>

#include "support/text.h"

namespace opl {
namespace {

constexpr std::string_view kBlank = " \t";
constexpr size_t kLongestName = 4096;

// Skips blanks, continued lines and block comments.
std::string_view skip_space(std::string_view text) {
  for (;;) {
    text.remove_prefix(std::min(text.find_first_not_of(kBlank), text.size()));
    if (text.starts_with("\\\n") || text.starts_with("\\\r\n")) {
      text.remove_prefix(text.find('\n') + 1);
    } else if (const size_t end = text.starts_with("/*") ? text.substr(0, kLongestName).find("*/", 2) : 0;
               end != 0 && end != std::string_view::npos) {
      text.remove_prefix(end + 2);
    } else {
      return text;
    }
  }
}

std::string_view without_trailing_blanks(std::string_view text) {
  return text.substr(0, text.find_last_not_of(kBlank) + 1);
}

bool ends_in_directive_mark(std::string_view before) {
  before = without_trailing_blanks(before);
  if (!before.ends_with('#')) return false;
  before = without_trailing_blanks(before.substr(0, before.size() - 1));
  return before.empty() || before.ends_with('\n') || before.ends_with('\r') || before.ends_with("*/") ||
         before == "\xEF\xBB\xBF";
}

void read_operand(std::string_view text, bool next, Includes& includes) {
  text = skip_space(text).substr(0, kLongestName);
  if (text.starts_with('"') || text.starts_with('<')) {
    const bool quoted = text[0] == '"';
    const size_t end = text.find_first_of(quoted ? "\"\n" : ">\n", 1);
    if (end != std::string_view::npos && end > 1 && text[end] != '\n') {
      includes.named.push_back({std::string(text.substr(1, end - 1)), quoted, next});
    }
    return;
  }
  // Prose in a comment, such as "# include the rest", has a second word where a macro has none.
  const size_t length = std::find_if_not(text.begin(), text.end(), is_word_character) - text.begin();
  const std::string_view after = skip_space(text.substr(length));
  if (length > 0 && (after.empty() || !is_word_character(after[0]))) includes.computed = true;
}

}  // namespace

Includes scan_includes(std::string_view text) {
  constexpr std::string_view kWord = "include";
  constexpr std::string_view kNext = "_next";
  Includes includes;
  for (size_t at = 0; (at = text.find(kWord, at)) != std::string_view::npos; at += kWord.size()) {
    const std::string_view before = text.substr(0, at);
    std::string_view after = text.substr(at + kWord.size());
    const bool next = after.starts_with(kNext);
    if (next) after.remove_prefix(kNext.size());
    if (before.ends_with("__has_")) {
      after = skip_space(after);
      if (after.starts_with('(')) read_operand(after.substr(1), next, includes);
    } else if (ends_in_directive_mark(before) && (after.empty() || !is_word_character(after[0]))) {
      read_operand(after, next, includes);
    }
  }
  return includes;
}

bool has_header_extension(std::string_view name) {
  constexpr std::string_view kKnown[] = {".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl", ".ipp", ".tcc", ".def"};
  const std::string extension = lower(name.substr(std::min(name.rfind('.'), name.size())));
  return std::find(std::begin(kKnown), std::end(kKnown), extension) != std::end(kKnown);
}

}  // namespace opl
