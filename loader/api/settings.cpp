#include "support/settings.h"

#include <algorithm>

#include "api/boundary.h"

using namespace opl;

namespace {

// The plugins that read a setting; none if it is the host's.
std::vector<const Plugin*> readers_of(const std::string& name) {
  Strings known = host_settings();
  std::vector<const Plugin*> readers;
  if (std::count(known.begin(), known.end(), name) != 0) return readers;
  for (const PluginRegistry::Found& found : Runtime::get().plugins.all()) {
    for (const std::string& own : found.plugin ? found.plugin->settings() : Strings{}) {
      known.push_back(own);
      if (own == name) readers.push_back(found.plugin);
    }
  }
  if (readers.empty()) fail(OPL_ARGUMENT_ERROR, "there is no setting '", name, "'", suggest(name, known));
  return readers;
}

}  // namespace

OplStatus opl_configure(const char* name, const char* value) {
  return at_boundary("", [&] {
    const std::vector<const Plugin*> readers = readers_of(required(name, "name"));
    const std::string before = set_setting(name, value ? value : "");
    try {
      for (const Plugin* plugin : readers) plugin->configure();
    } catch (const Error&) {
      set_setting(name, before);
      throw;
    }
    ++epoch;
  });
}

OplStatus opl_freeze() { return opl_configure("jit", "off"); }
