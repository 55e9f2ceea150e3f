#pragma once

#include <cstdint>
#include <string>

#include "support/files.h"

namespace opl {

// The explicit value, else that of the variable OPLOADER_<NAME>, else "". Read afresh each time.
std::string setting(const std::string& name);
// Refuses a malformed value. "" takes the explicit value away. Returns the explicit value from before.
std::string set_setting(const std::string& name, const std::string& value);
// The settings that the host itself reads.
const Strings& host_settings();
// How a message names the setting: "OPLOADER_JIT", or "jit" if it is explicit.
std::string setting_name(const std::string& name);

bool jit_enabled();
// Empty if the user has no home.
fs::path cache_folder();
int64_t cache_max_size();
int64_t compile_timeout_seconds();
// An OplLogLevel, or one above them all for "off".
int log_level();
std::vector<fs::path> path_setting(const std::string& name);

// "500M" or "5G", in powers of 1024.
int64_t parse_size(const std::string& text);

}  // namespace opl
