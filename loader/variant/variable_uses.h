#pragma once

#include <map>

#include "variant/source_tree.h"

namespace opl {

// The variables with static storage that an entry can reach, each with whether the entry may write it. One inside a
// function is named "function::variable".
using VariableUses = std::map<std::string, bool>;

// Found in the text, since an optimiser drops a variable that one entry only reads or only writes. Names are matched
// without regard to namespaces or #if. `roots` is C++ that names the entry.
VariableUses find_variable_uses(const std::vector<const SourceFile*>& files, const std::string& roots);

}  // namespace opl
