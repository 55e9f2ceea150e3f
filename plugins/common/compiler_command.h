// A compiler that is a program, and how to tell one from another.
#pragma once

#include "support/files.h"

namespace opl::plugin {

// The words of a setting that holds a command, such as "ccache g++", with the first as a full path.
Strings find_command(const std::string& text, const std::string& source_of_text);

// Of each word that names a program, and the other words themselves.
Strings command_identity(const Strings& command);

// A command that makes g++ or clang tell its version, its parts and its options, if `command` may only stand in front
// of one; else nothing.
Strings question_for_cxx(const Strings& command);
// The same for a vendor's compiler, if it is a script.
Strings question_for_script(const fs::path& program);

}  // namespace opl::plugin
