#include "support/settings.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "support/error.h"
#include "support/state_lock.h"

namespace opl {
namespace {

// Never destroyed: other threads may still be calling while the process exits.
std::map<std::string, std::string>& explicit_settings() {
  static auto* settings = new std::map<std::string, std::string>;
  return *settings;
}

std::string variable_name(const std::string& name) {
  std::string variable = "OPLOADER_";
  for (const char c : name) variable += c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return variable;
}

int64_t position_among(const std::string& text, const Strings& words) {
  const auto found = std::find(words.begin(), words.end(), lower(text));
  if (found == words.end()) fail(OPL_ARGUMENT_ERROR, "'", text, "' is not understood", suggest(text, words));
  return found - words.begin();
}

int64_t parse_switch(const std::string& text) {
  return position_among(text, {"off", "on", "0", "1", "false", "true", "no", "yes"}) % 2;
}

int64_t parse_level(const std::string& text) {
  return OPL_LOG_DEBUG +
         position_among(lower(text) == "warn" ? "warning" : text, {"debug", "info", "warning", "error", "off"});
}

int64_t parse_seconds(const std::string& text) {
  const int64_t seconds = parse_integer(text).value_or(0);
  if (seconds <= 0 || seconds > INT32_MAX) fail(OPL_ARGUMENT_ERROR, "'", text, "' is not a number of seconds");
  return seconds;
}

struct NumericSetting {
  std::string_view name;
  int64_t (*parse)(const std::string&);
  int64_t fallback;

  int64_t value() const {
    const std::string text = setting(std::string(name));
    return text.empty() ? fallback : in_context(variable_name(std::string(name)), [&] { return parse(text); });
  }
};

constexpr NumericSetting kJit{"jit", parse_switch, 1};
constexpr NumericSetting kLog{"log", parse_level, OPL_LOG_WARNING};
constexpr NumericSetting kCacheMaxSize{"cache_max_size", parse_size, int64_t{5} << 30};
constexpr NumericSetting kCompileTimeout{"compile_timeout", parse_seconds, 1800};

}  // namespace

std::string setting(const std::string& name) {
  const StateLock lock;
  const auto found = explicit_settings().find(name);
  return found != explicit_settings().end() ? found->second : environment(variable_name(name).c_str());
}

std::string set_setting(const std::string& name, const std::string& value) {
  const StateLock lock;
  for (const NumericSetting& numeric : {kJit, kLog, kCacheMaxSize, kCompileTimeout}) {
    if (numeric.name == name && !value.empty()) in_context(name, [&] { numeric.parse(value); });
  }
  std::string before = std::exchange(explicit_settings()[name], value);
  if (value.empty()) explicit_settings().erase(name);
  return before;
}

const Strings& host_settings() {
  static const auto* names = new Strings{"bundle_path", "cache_dir", "cache_max_size", "compile_timeout", "jit",
                                         "log",         "op_sets",   "package_path",   "plugin_path",     "record"};
  return *names;
}

std::string setting_name(const std::string& name) {
  const StateLock lock;
  return explicit_settings().contains(name) ? name : variable_name(name);
}

bool jit_enabled() { return kJit.value() != 0; }
int64_t cache_max_size() { return kCacheMaxSize.value(); }
int64_t compile_timeout_seconds() { return kCompileTimeout.value(); }
int log_level() { return static_cast<int>(kLog.value()); }

fs::path cache_folder() {
  if (const std::string chosen = setting("cache_dir"); !chosen.empty())
    return in_context(setting_name("cache_dir"), [&] { return user_path(chosen); });
  // The XDG specification has relative paths ignored.
  if (const fs::path base = environment("XDG_CACHE_HOME"); base.is_absolute()) return base / "oploader";
  if (const fs::path home = environment("HOME"); home.is_absolute()) return home / ".cache/oploader";
  return {};
}

std::vector<fs::path> path_setting(const std::string& name) {
  const Strings items = split(setting(name), ':');
  std::vector<fs::path> paths;
  for (size_t i = 0; i < items.size(); ++i) {
    paths.push_back(in_context(setting_name(name), [&] { return user_path(items[i]); }));
    // A colon is part of a name if only that reading names a folder.
    std::string joined = paths.back();
    for (size_t last = i + 1; last < items.size() && !is_folder(paths.back()); ++last) {
      joined += ':' + items[last];
      if (!is_folder(joined)) continue;
      paths.back() = joined;
      i = last;
    }
  }
  return paths;
}

int64_t parse_size(const std::string& text) {
  double number = -1;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  const std::string unit = lower(trim(end));
  int shift = 0;
  for (const std::string_view prefix : {"", "k", "m", "g", "t"}) {
    for (const char* suffix : {"", "b", "i", "ib"}) {
      const double bytes = std::ldexp(number, shift);
      if (unit == cat(prefix, suffix) && bytes >= 0 && bytes < 0x1p62) return static_cast<int64_t>(bytes);
    }
    shift += 10;
  }
  fail(OPL_ARGUMENT_ERROR, "'", text, "' is not a size such as 500M or 5G");
}

}  // namespace opl
