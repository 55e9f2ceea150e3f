#pragma once

#include "common/backend.h"
#include "common/compiler_command.h"

namespace opl::plugin {

// How to build host code with g++, clang or a vendor's driver for one of them.
struct HostCompiler {
  Strings command;
  std::string extension;  // of the source, which tells the language
  std::string prelude;    // the dtypes, and OPL_COMPILER: a string literal with the compiler's version
  std::string epilogue;
  Strings compile_flags;
  Strings link_flags;
  std::vector<fs::path> own_headers;  // the vendor's folders, whose headers count as the system's
  Strings linker{};                   // if not `command`
  bool one_step = false;   // compile and link in one run, for a driver that adds libraries of its own only then
  std::string launcher{};  // source that defines opl_launch, a function to call in place of the entry
  std::string verbose_flag = "-v";  // makes the C++ compiler inside show its parts and folders
};

// Builds a shared library for HostLibrary. Of the manifest's flags, only -l reaches the linker.
Built compile_host_library(const HostCompiler& compiler, const Build& build);

}  // namespace opl::plugin
