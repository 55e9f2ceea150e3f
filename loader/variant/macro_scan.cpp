#include "variant/macro_scan.h"

#include <algorithm>

#include "variant/include_scan.h"
#include "variant/source_text.h"

namespace opl {
namespace {

bool is_path_character(char c) { return is_word_character(c) || std::string_view("./+-").find(c) != std::string::npos; }

}  // namespace

void MacroScan::add(const Strings& directives) {
  for (const std::string& line : directives) {
    const CppTokens tokens = cpp_tokens(line);
    const bool defines = line.starts_with("#define") && tokens.size() > 3;
    const bool computes = line.starts_with("#include") && tokens.size() > 2 && is_identifier(tokens[2]);
    if (!defines && !computes && !line.starts_with("#if") && !line.starts_with("#elif")) continue;
    add_header_names(line);
    if (defines && tokens[3] == "(" && tokens[3].data() == tokens[2].data() + tokens[2].size()) {
      assembling_.emplace(tokens[2]);
    } else if (defines) {
      starts_with_.emplace(tokens[2], tokens[3]);
    }
    for (size_t i = 0; i + 2 < tokens.size(); ++i) {
      if (tokens[i].starts_with("__has_include") && tokens[i + 1] == "(") asked_.emplace(tokens[i + 2]);
    }
  }
}

void MacroScan::add_header_names(std::string_view line) {
  for (const std::string_view token : cpp_tokens(line)) {
    if (token.size() > 2 && token.starts_with('"') && token.find_first_of("%\\") == std::string_view::npos)
      header_names_.emplace(token.substr(1, token.size() - 2));
  }
  for (auto start = line.begin(); (start = std::find_if(start, line.end(), is_path_character)) != line.end();) {
    const auto end = std::find_if_not(start, line.end(), is_path_character);
    const std::string_view word(start, end);
    const bool in_brackets = start != line.begin() && start[-1] == '<' && end != line.end() && *end == '>';
    if (in_brackets || has_header_extension(word)) header_names_.emplace(word);
    start = end;
  }
}

std::string MacroScan::assembled_question() const {
  for (const std::string& operand : asked_) {
    std::set<std::string> seen{operand};
    for (Strings pending{operand}; !pending.empty();) {
      const std::string macro = std::move(pending.back());
      pending.pop_back();
      if (assembling_.contains(macro)) return operand;
      for (auto at = starts_with_.lower_bound({macro, ""}); at != starts_with_.end() && at->first == macro; ++at) {
        if (seen.insert(at->second).second) pending.push_back(at->second);
      }
    }
  }
  return "";
}

}  // namespace opl
