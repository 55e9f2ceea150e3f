// Reads what g++, clang and their linkers say of a build.
#pragma once

#include "common/backend.h"

namespace opl::plugin {

// The files after the colon of a rule for make.
Strings prerequisites(std::string_view rule);

// From a compile with -v: the programs that it ran, and the folders that it searches.
void read_verbose_compile(const std::string& output, BuildInputs& inputs);
// From a link with -v and --verbose: the programs, and each file that was opened or looked for.
void read_verbose_link(const std::string& output, BuildInputs& inputs);

// What the compile would have said without -v.
std::string without_verbosity(const std::string& output);

// Whether the output puts the blame on the source, and not on a lack of memory or a part that was killed.
bool blames_the_source(const std::string& output);

}  // namespace opl::plugin
