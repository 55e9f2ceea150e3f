#include "variant/source_text.h"

#include <algorithm>

namespace opl {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\f' || c == '\v' || c == '\0'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_name_character(char c) { return is_word_character(c) || c == '$' || (c & 0x80) != 0; }

std::string with_lines_joined(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::string joined;
  joined.reserve(text.size() + 1);
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\n' && text[i] != '\r') {
      joined += text[i];
      continue;
    }
    if (text.substr(i).starts_with("\r\n")) ++i;
    const size_t last = joined.find_last_not_of(" \t");
    if (last != kNone && joined[last] == '\\') {
      joined.resize(last);
    } else {
      joined += '\n';
    }
  }
  return joined + '\n';
}

// One that is not closed, such as an apostrophe in the text of an #error, ends with its line.
size_t literal_length(std::string_view text) {
  size_t end = 1;
  while (end < text.size() && text[end] != text[0] && text[end] != '\n') end += text[end] == '\\' ? 2 : 1;
  return end < text.size() && text[end] == text[0] ? end + 1 : std::min(end, text.size());
}

// Of R"mark( ... )mark", from its quote on.
size_t raw_literal_length(std::string_view text) {
  constexpr size_t kLongestMark = 16;
  const size_t open = text.substr(0, kLongestMark + 2).find('(');
  if (open == kNone) return literal_length(text);
  const std::string closing = cat(')', text.substr(1, open - 1), '"');
  const size_t end = text.find(closing, open);
  return end == kNone ? text.size() : end + closing.size();
}

size_t token_length(std::string_view text) {
  if (text[0] == '"' || text[0] == '\'') return literal_length(text);
  if (is_name_character(text[0])) {
    const bool number = is_digit(text[0]);
    const auto belongs = [&](char c) { return is_name_character(c) || (number && (c == '.' || c == '\'')); };
    const size_t length = std::find_if_not(text.begin(), text.end(), belongs) - text.begin();
    const bool raw = !number && length <= 3 && text[length - 1] == 'R' && text.substr(length).starts_with('"');
    return raw ? length + raw_literal_length(text.substr(length)) : length;
  }
  if (text.starts_with("<<=") || text.starts_with(">>=")) return 3;
  for (const std::string_view pair : {"::", "->", "++", "--", "&&", "||", "<<"}) {
    if (text.starts_with(pair)) return 2;
  }
  const bool ends_in_equals = text.size() > 1 && text[1] == '=';
  return ends_in_equals && std::string_view("+-*/%&|^=!<>").find(text[0]) != kNone ? 2 : 1;
}

std::string normal_directive(std::string_view line) {
  line = trim(line.substr(line.starts_with('#') ? 1 : 2));
  return line.starts_with("import") ? cat("#include", line.substr(6)) : cat('#', line);
}

}  // namespace

SourceText::SourceText(std::string_view text) {
  const std::string joined = with_lines_joined(text);
  std::string line;
  bool in_directive = false;
  for (std::string_view rest = joined; !rest.empty();) {
    size_t length = 1;
    if (rest[0] == '\n') {
      if (in_directive) directives.push_back(normal_directive(line));
      if (!in_directive && !line.empty()) code += line + '\n';
      line.clear();
      in_directive = false;
    } else if (rest.starts_with("//") && !(in_directive && line.find('<') != kNone && line.find('>') == kNone)) {
      length = rest.find('\n');
    } else if (rest.starts_with("/*") || is_blank(rest[0])) {
      if (rest[0] == '/') length = std::min(rest.find("*/", 2), rest.size() - 2) + 2;
      if (!line.empty()) line += ' ';
    } else {
      in_directive = in_directive || (line.empty() && (rest[0] == '#' || rest.starts_with("%:")));
      length = token_length(rest);
      const std::string_view token = rest.substr(0, length);
      const bool literal = token[0] == '\'' || token.find('"') != kNone;
      line += literal && !in_directive ? "\"\"" : token;
    }
    rest.remove_prefix(length);
  }
}

CppTokens cpp_tokens(std::string_view text) {
  CppTokens tokens;
  while (!text.empty()) {
    const bool space = is_blank(text[0]) || text[0] == '\n';
    const size_t length = space ? 1 : token_length(text);
    if (!space) tokens.push_back(text.substr(0, length));
    text.remove_prefix(length);
  }
  return tokens;
}

}  // namespace opl
