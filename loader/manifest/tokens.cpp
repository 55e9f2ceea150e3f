#include "manifest/tokens.h"

#include <algorithm>

#include "support/error.h"

namespace opl {

void Tokens::advance() {
  const size_t start = std::min(text_.find_first_not_of(" \t\r\n", position() + token_.size()), text_.size());
  const std::string_view rest = text_.substr(start);
  size_t length = std::find_if_not(rest.begin(), rest.end(), is_word_character) - rest.begin();
  if (length == 0) {
    length = 1;
    for (const std::string_view pair : {"<<", ">>", "<=", ">=", "==", "!=", "&&", "||"}) {
      if (rest.starts_with(pair)) length = 2;
    }
  }
  token_ = rest.substr(0, length);
}

std::string_view Tokens::take() {
  const std::string_view taken = token_;
  advance();
  return taken;
}

bool Tokens::accept(std::string_view token) {
  if (token_ != token) return false;
  advance();
  return true;
}

void Tokens::expect(std::string_view token) {
  if (!accept(token)) unexpected(cat('\'', token, '\''));
}

std::string Tokens::name() {
  if (!is_identifier(token_)) unexpected("a name");
  return std::string(take());
}

std::string_view Tokens::take_rest() {
  const std::string_view rest = text_.substr(position());
  token_ = text_.substr(text_.size());
  return trim(rest);
}

void Tokens::expect_end() const {
  if (!token_.empty()) unexpected("the end");
}

std::string Tokens::text_since(size_t position) const {
  return std::string(trim(text_.substr(position, this->position() - position)));
}

void Tokens::unexpected(std::string_view wanted) const {
  constexpr size_t kMostQuoted = 200;
  const std::string found = token_.empty() ? "the end" : cat('\'', text_.substr(position(), kMostQuoted), '\'');
  fail(OPL_MANIFEST_ERROR, "expected ", wanted, " but found ", found, " in '", text_.substr(0, kMostQuoted), "'");
}

}  // namespace opl
