// A rough reading of C++ that has not been preprocessed: enough to tell which function names which variable.
#pragma once

#include <algorithm>
#include <deque>
#include <span>

#include "variant/source_text.h"

namespace opl {

using TokenSpan = std::span<const std::string_view>;

struct Variable {
  std::string_view name;
  bool is_array;
  bool is_template;
};

// A function, class, variable or macro at namespace scope.
struct Declaration {
  TokenSpan tokens;
  TokenSpan head;                       // what comes before its body; all of it if it has none
  std::vector<std::string_view> names;  // by which others can refer to it
  bool is_function = false;
  std::vector<Variable> variables;  // the ones with static storage in it that are not const
};

class Declarations {
 public:
  void add(std::string_view text);
  const std::vector<Declaration>& all() const { return all_; }

 private:
  void add_code(TokenSpan tokens);

  std::deque<SourceText> texts_;
  std::deque<CppTokens> tokens_;
  std::vector<Declaration> all_;
};

// The position after the bracket that closes the one at `open`.
size_t after_group(TokenSpan tokens, size_t open);

// The position after `<...>`, or after an attribute, that starts at `at`; else `at`.
size_t after_decoration(TokenSpan tokens, size_t at);

inline bool is_one_of(std::string_view token, std::initializer_list<std::string_view> choices) {
  return std::find(choices.begin(), choices.end(), token) != choices.end();
}

}  // namespace opl
