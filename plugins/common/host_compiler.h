#pragma once

#include "common/backend.h"
#include "support/files.h"

namespace opl::plugin {

// How to build host code with g++, clang or a vendor's driver for one of them.
struct HostCompiler {
  Strings command;
  std::string extension;  // of the source, which tells the language
  std::string prelude;    // the dtypes, and OPL_COMPILER: a string literal with the compiler's version
  std::string epilogue;
  Strings compile_flags;
  Strings link_flags;
  std::vector<fs::path> own_headers;  // folders whose headers count as the system's, though the compiler lists them
  Strings linker{};                   // if not `command`
  bool one_step = false;   // compile and link in one run, for a driver that adds libraries of its own only then
  std::string launcher{};  // source that defines opl_launch, a function to call in place of the entry
};

// Builds a shared library for HostLibrary. The manifest's flags do not reach the linker, except for -l: -ffast-math
// there would change the floating-point state of the whole process.
Built compile_host_library(const HostCompiler& compiler, const Build& build);

// The words of a setting that holds a command, such as "ccache g++", with the first as a full path.
Strings find_command(const std::string& text, const std::string& source_of_text);

// Of each word that names a program, and the other words themselves.
Strings command_identity(const Strings& command);

}  // namespace opl::plugin
