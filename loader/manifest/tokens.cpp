#include "manifest/tokens.h"

#include <algorithm>

#include "support/error.h"

namespace opl {
namespace {

size_t end_of_word(std::string_view text, size_t start) {
  return std::find_if_not(text.begin() + start, text.end(), is_word_character) - text.begin();
}

// "1.5" does, but not the range "1..5".
bool has_fraction(std::string_view text, size_t digits) {
  const std::string_view after = text.substr(digits);
  return after.starts_with('.') && !after.starts_with("..") && parse_integer(text.substr(0, digits));
}

}  // namespace

void Tokens::advance() {
  const size_t start = std::min(text_.find_first_not_of(" \t\r\n", position() + token_.size()), text_.size());
  const std::string_view rest = text_.substr(start);
  size_t length = end_of_word(rest, 0);
  if (has_fraction(rest, length)) {
    length = end_of_word(rest, length + 1);
    const std::string_view exponent = rest.substr(length - 1, 2);
    if (exponent == "e-" || exponent == "e+") length = end_of_word(rest, length + 1);
  }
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
