#include "variant/declarations.h"

#include <algorithm>

namespace opl {
namespace {

bool opens(std::string_view token) { return is_one_of(token, {"(", "[", "{"}); }
bool is_class_key(std::string_view token) { return is_one_of(token, {"struct", "class", "union", "enum"}); }
std::string_view token_at(TokenSpan tokens, size_t at) { return at < tokens.size() ? tokens[at] : ";"; }

}  // namespace

size_t after_decoration(TokenSpan tokens, size_t at) {
  const std::string_view token = tokens[at];
  if (token == "[" && token_at(tokens, at + 1) == "[") return after_group(tokens, at);
  if ((token.starts_with("__") || is_one_of(token, {"alignas", "decltype"})) && token_at(tokens, at + 1) == "(")
    return after_group(tokens, at + 1);
  if (token != "<") return at;
  size_t end = at;
  for (int depth = 0; !is_one_of(token_at(tokens, end), {";", "{", "}"});) {
    depth += int{tokens[end] == "<"} - int{tokens[end] == ">"};
    end = opens(tokens[end]) ? after_group(tokens, end) : end + 1;
    if (depth == 0) return end;
  }
  return end;
}

namespace {

// The variables of the statement that `tokens` start with, unless they are const.
void read_variables(TokenSpan tokens, std::vector<Variable>& variables) {
  bool is_const = false;
  bool has_type = false;
  for (size_t i = 0; token_at(tokens, i) != ";" && tokens[i] != "}";) {
    const std::string_view token = tokens[i];
    const std::string_view next = token_at(tokens, i + 1);
    if (const size_t after = after_decoration(tokens, i); after != i) {
      i = after;
      continue;
    }
    if (is_one_of(token, {"typedef", "using", "constexpr", "operator", "namespace", "__constant__", "__shared__"}))
      return;
    if (is_class_key(token)) {
      // Past the type's name and any body, to what may be declared with it.
      size_t body = i;
      while (!is_one_of(token_at(tokens, body), {"{", ";", "=", "("})) ++body;
      i = token_at(tokens, body) == "{" ? after_group(tokens, body) : i + 2;
      has_type = true;
      continue;
    }
    const bool function_pointer = token == "(" && next == "*" && token_at(tokens, i + 3) == ")";
    const bool has_literal_arguments = next == "(" && token_at(tokens, i + 2).find_first_of("0123456789\"-") == 0;
    if (function_pointer ||
        (has_type && is_identifier(token) && (is_one_of(next, {"=", "[", "{", ",", ";"}) || has_literal_arguments))) {
      if (!is_const)
        variables.push_back({function_pointer ? tokens[i + 2] : token, next == "[", tokens[0] == "template"});
      while (!is_one_of(token_at(tokens, i), {",", ";"})) i = opens(tokens[i]) ? after_group(tokens, i) : i + 1;
      continue;
    }
    if (opens(token)) return;
    is_const = token == "const" || (is_const && token != "*");
    has_type = has_type || is_identifier(token);
    ++i;
  }
}

// Reads as far as the semicolon, or the end of a function's body.
Declaration read_declaration(TokenSpan tokens) {
  Declaration declaration;
  bool has_parameters = false;
  bool in_initialiser = false;
  size_t head_size = tokens.size();
  size_t i = 0;
  while (!declaration.is_function && !is_one_of(token_at(tokens, i), {";", "}"})) {
    const std::string_view token = tokens[i];
    if (token == "operator") {
      while (!is_one_of(token_at(tokens, i), {"(", ";"})) ++i;
    } else if (const size_t after = in_initialiser ? i : after_decoration(tokens, i); after != i) {
      i = after;
    } else if (opens(token)) {
      has_parameters = has_parameters || (token == "(" && !in_initialiser);
      declaration.is_function = token == "{" && has_parameters && !in_initialiser;
      if (token == "{") head_size = std::min(head_size, i);
      i = after_group(tokens, i);
    } else {
      const bool is_named = is_one_of(token_at(tokens, i + 1), {"(", "=", "[", "{", ";", ",", ":"}) ||
                            (i > 0 && is_class_key(tokens[i - 1]));
      if (is_named && is_identifier(token) && !in_initialiser && !has_parameters) declaration.names.push_back(token);
      // Up to here it may have been a macro's call, with no semicolon, in front of a function.
      if (has_parameters && is_identifier(token) && token_at(tokens, i + 1) == "(") declaration.names.push_back(token);
      in_initialiser = token == "=" || (in_initialiser && token != ",");
      ++i;
    }
  }
  declaration.tokens = tokens.first(std::min(i, tokens.size()));
  declaration.head = tokens.first(std::min(head_size, declaration.tokens.size()));
  return declaration;
}

}  // namespace

size_t after_group(TokenSpan tokens, size_t open) {
  size_t at = open;
  for (int depth = 0; at < tokens.size();) {
    depth += int{opens(tokens[at])} - int{is_one_of(tokens[at], {")", "]", "}"})};
    ++at;
    if (depth <= 0) break;
  }
  return at;
}

void Declarations::add(std::string_view text) {
  const SourceText& source = texts_.emplace_back(text);
  for (const std::string& line : source.directives) {
    if (!line.starts_with("#define")) continue;
    const TokenSpan tokens = tokens_.emplace_back(cpp_tokens(line));
    if (tokens.size() > 3) all_.push_back({tokens.subspan(3), {}, {tokens[2]}, false, {}});
  }
  add_code(tokens_.emplace_back(cpp_tokens(source.code)));
}

void Declarations::add_code(TokenSpan tokens) {
  while (!tokens.empty()) {
    size_t opening = tokens[0] == "inline" ? 1 : 0;
    const bool is_namespace = token_at(tokens, opening) == "namespace";
    if (is_namespace || (tokens[0] == "extern" && token_at(tokens, 2) == "{")) {
      while (!is_one_of(token_at(tokens, opening), {"{", ";"})) ++opening;
      tokens = tokens.subspan(std::min(opening + 1, tokens.size()));
      continue;
    }
    Declaration declaration = read_declaration(tokens);
    tokens = tokens.subspan(std::max<size_t>(declaration.tokens.size(), 1));
    if (!declaration.is_function) read_variables(declaration.tokens, declaration.variables);
    for (size_t i = declaration.head.size(); i < declaration.tokens.size(); ++i) {
      if (!is_one_of(declaration.tokens[i], {"static", "thread_local"})) continue;
      if (!is_one_of(declaration.tokens[i - 1], {"const", "constexpr", "__shared__"}))
        read_variables(declaration.tokens.subspan(i), declaration.variables);
    }
    if (!declaration.tokens.empty()) all_.push_back(std::move(declaration));
  }
}

}  // namespace opl
