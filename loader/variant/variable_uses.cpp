#include "variant/variable_uses.h"

#include <set>

#include "variant/declarations.h"

namespace opl {
namespace {

bool has(TokenSpan tokens, std::string_view token) { return std::count(tokens.begin(), tokens.end(), token) != 0; }

class UseFinder {
 public:
  explicit UseFinder(const Declarations& declarations) {
    for (const Declaration& declaration : declarations.all()) {
      for (const std::string_view name : declaration.names) named_.emplace(name, &declaration);
      if (declaration.is_function) continue;
      for (const Variable& variable : declaration.variables) globals_.emplace(variable.name, variable);
    }
  }

  VariableUses from(TokenSpan roots) {
    reach(roots);
    while (!pending_.empty()) {
      const Declaration& declaration = *pending_.back();
      pending_.pop_back();
      reach(declaration.tokens);
      note_uses(declaration);
    }
    return uses_;
  }

 private:
  void reach(TokenSpan tokens) {
    for (const std::string_view token : tokens) {
      if (!named_.contains(token) || !reached_names_.insert(token).second) continue;
      const auto [first, last] = named_.equal_range(token);
      for (auto at = first; at != last; ++at) {
        if (reached_.insert(at->second).second) pending_.push_back(at->second);
      }
    }
  }

  void note_uses(const Declaration& declaration) {
    const TokenSpan tokens = declaration.tokens;
    std::map<std::string_view, Variable> locals;
    if (declaration.is_function && !declaration.names.empty()) {
      for (const Variable& variable : declaration.variables) locals.emplace(variable.name, variable);
    }
    std::set<std::string_view> hidden;
    for (size_t i = 0; i < tokens.size(); ++i) {
      const std::string_view name = tokens[i];
      const bool is_local = locals.contains(name);
      if ((!is_local && !globals_.contains(name)) || (i > 0 && is_one_of(tokens[i - 1], {".", "->"}))) continue;
      const auto is_this = [&](const Variable& variable) { return variable.name.data() == name.data(); };
      if (std::any_of(declaration.variables.begin(), declaration.variables.end(), is_this)) continue;
      if (!is_local && declares_here(tokens, i)) hidden.insert(name);
      if (hidden.contains(name) && (i == 0 || tokens[i - 1] != "::")) continue;
      bool& written = uses_[is_local ? cat(declaration.names.back(), "::", name) : std::string(name)];
      written = written || may_write(declaration, i, is_local ? locals.at(name) : globals_.at(name));
    }
  }

  // A parameter or a local variable of the same name.
  static bool declares_here(TokenSpan tokens, size_t at) {
    if (at < 2 || tokens[at - 2] == "extern") return false;
    if (is_one_of(tokens[at - 1], {"*", "&"}))
      return is_one_of(tokens[at - 2], {"auto", "void", "char", "short", "int", "long", "float", "double", "T"});
    return is_identifier(tokens[at - 1]) && !is_one_of(tokens[at - 1], {"return", "else", "do", "delete", "throw"});
  }

  bool may_write(const Declaration& user, size_t at, const Variable& variable) const {
    const TokenSpan tokens = user.tokens;
    size_t start = at;
    while (start >= 2 && tokens[start - 1] == "::" && is_identifier(tokens[start - 2])) start -= 2;
    if (start > 0 && tokens[start - 1] == "::") --start;
    size_t end = at + 1;
    if (variable.is_template && end < tokens.size()) end = after_decoration(tokens, end);
    while (end + 1 < tokens.size() && is_one_of(tokens[end], {"[", ".", "->"}))
      end = tokens[end] == "[" ? after_group(tokens, end) : end + 2;
    const auto before = [&](size_t distance) { return start >= distance ? tokens[start - distance] : ";"; };
    const std::string_view after = end < tokens.size() ? tokens[end] : ";";

    const bool assigns = after.ends_with('=') && !is_one_of(after, {"==", "!=", "<=", ">="});
    if (assigns || is_one_of(after, {"++", "--"}) || is_one_of(before(1), {"++", "--"})) return true;
    const bool calls_member = after == "(" && end > at + 1;
    if (calls_member) return !is_one_of(tokens[end - 1], {"size", "empty", "load", "count", "contains"});

    // From here on, whatever gets hold of it may write it.
    const bool takes_address = before(1) == "&" && is_one_of(before(2), {"(", ",", "=", "return", "{", ")", "?", ":"});
    if (takes_address || (variable.is_array && end == at + 1 && before(2) != "sizeof")) return true;
    if (after == ";" && before(1) == "return") return has(user.head, "&");
    if (is_one_of(before(1), {"=", ":"})) return before(3) == "&" && before(5) != "const";
    return is_one_of(before(1), {"(", ","}) && is_one_of(after, {")", ","}) && callee_takes_references(tokens, start);
  }

  bool callee_takes_references(TokenSpan tokens, size_t argument) const {
    size_t open = argument;
    for (int depth = 0; open > 0 && depth >= 0;) {
      --open;
      depth += int{tokens[open] == ")"} - int{tokens[open] == "("};
    }
    const std::string_view callee = open > 0 ? tokens[open - 1] : "";
    const auto [first, last] = named_.equal_range(callee);
    return is_one_of(callee, {"swap", "exchange", "tie", "ref", "memcpy", "memset"}) || callee.ends_with("ToSymbol") ||
           callee.ends_with("ToSymbolAsync") ||
           std::any_of(first, last, [](const auto& named) { return has(named.second->head, "&"); });
  }

  std::multimap<std::string_view, const Declaration*> named_;
  std::map<std::string_view, Variable> globals_;
  std::set<std::string_view> reached_names_;
  std::set<const Declaration*> reached_;
  std::vector<const Declaration*> pending_;
  VariableUses uses_;
};

}  // namespace

VariableUses find_variable_uses(const std::vector<const SourceFile*>& files, const std::string& roots) {
  Declarations declarations;
  for (const SourceFile* file : files) declarations.add(file->text);
  return UseFinder(declarations).from(cpp_tokens(roots));
}

}  // namespace opl
