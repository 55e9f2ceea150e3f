#pragma once

#include "common/backend.h"
#include "support/library.h"

namespace opl::plugin::gpu {

// Advice that is added to a failed compile's log if that has the sign.
struct Hint {
  std::string sign;
  std::string advice;
};

// How to build with NVRTC or hipRTC, whose calls differ only in name.
struct RuntimeCompiler {
  const Library& library;
  std::string prefix;     // of its functions: "nvrtc"
  std::string code_name;  // <prefix>Get<code_name> fetches the result
  std::string before;     // the text before the user's code, and after it
  std::string after;
  Strings options;
  Strings vendor_include_dirs;
  Strings empty_headers;       // the vendor's headers whose contents are built in
  std::string version_macros;  // three, with commas between
  std::vector<Hint> hints{};
};

// Sets the code, the signature, the version's numbers and, as the metadata, the entry's symbol.
Built compile_at_run_time(const RuntimeCompiler& compiler, const Build& build);

// The template arguments of type unsigned in opl_probe's mangled name, where each is Lj<digits>E.
std::vector<uint32_t> probe_numbers(std::string_view code);

// Changes with the standard headers that oploader supplies.
std::string standard_headers_identity();

// For host code: the source of opl_launch_error(), which asks the runtime whose names start with `api`.
std::string launch_error_function(const std::string& api);

}  // namespace opl::plugin::gpu
