#pragma once

#include <string>
#include <string_view>

namespace opl {

// Reads a declaration or an expression from left to right. Its errors are manifest errors that quote the text.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : text_(text) { advance(); }

  // A name, a number, an operator, or "" at the end.
  std::string_view peek() const { return token_; }
  std::string_view take();
  bool accept(std::string_view token);
  void expect(std::string_view token);
  std::string name();
  // All that has not been taken.
  std::string_view take_rest();
  void expect_end() const;

  size_t position() const { return token_.data() - text_.data(); }
  std::string text_since(size_t position) const;
  [[noreturn]] void unexpected(std::string_view wanted) const;

 private:
  void advance();

  std::string_view text_;
  std::string_view token_ = text_.substr(0, 0);
};

}  // namespace opl
