#include "runtime/variable_users.h"

#include <algorithm>

#include "build/compile.h"
#include "support/state_lock.h"

namespace opl {
namespace {

// "scale" for "ns::scale<T>".
std::string function_of(const std::string& entry) {
  const std::string qualified = entry.substr(0, entry.find('<'));
  return std::string(trim(qualified.substr(qualified.rfind(':') + 1)));
}

}  // namespace

void VariableUsers::check(const Recipe& recipe, const Artifact& artifact, bool add) {
  if (!recipe.source) return;
  const Strings& exempt = manifest_.private_variables();
  const VariableUses uses = artifact.variables ? *artifact.variables : find_variable_uses(recipe);
  const User user{recipe.variant.op->name, function_of(recipe.entry), {}, false};
  const StateLock lock;
  for (const auto& [variable, writes] : uses) {
    const std::string name = variable.substr(variable.rfind(':') + 1);
    if (std::count(exempt.begin(), exempt.end(), name) != 0) continue;
    for (const User& other : users_[{recipe.source, variable}]) {
      // Variants of one op are programs of their own, and a template's instances never shared their local statics.
      const bool is_variant =
          other.function == user.function && (other.op == user.op || variable == cat(user.function, "::", name));
      if (other.keys.contains(recipe.key) || is_variant || (!writes && !other.writes)) continue;
      const SearchPath& search = recipe.source->search;
      fail_for_good(
          OPL_COMPILE_ERROR, user.function, " (op ", user.op, ") and ", other.function, " (op ", other.op,
          ") both use the variable '", variable, "' of ", search.real(search.source),
          ", but each entry is built alone and has its own copy; pass that state as a tensor, make it const, ",
          "or if a copy each will do, list \"", name, "\" in the manifest's private_variables");
    }
  }
  for (const auto& [variable, writes] : add ? uses : VariableUses{}) {
    std::vector<User>& users = users_[{recipe.source, variable}];
    const auto is_same = [&](const User& other) { return other.op == user.op && other.function == user.function; };
    const auto known = std::find_if(users.begin(), users.end(), is_same);
    User& noted = known == users.end() ? users.emplace_back(user) : *known;
    noted.keys.insert(recipe.key);
    noted.writes = noted.writes || writes;
  }
}

}  // namespace opl
