#include "api/boundary.h"
#include "support/settings.h"
#include "verify/conformance.h"
#include "verify/verify.h"

using namespace opl;

namespace {

constexpr std::pair<std::string_view, Json (*)(const Task&)> kTasks[] = {
    {"stats", stats_task},
    {"devices", devices_task},
    {"describe", describe_task},
    {"inspect", inspect_task},
    {"warm", warm_task},
    {"preload", preload_task},
    {"verify", verify_task},
    {"verify plugin", verify_plugin_task},
    {"digest", digest_task},
    {"bundle verify", bundle_verify_task},
    {"bundle merge", bundle_merge_task},
    {"cache verify", cache_verify_task},
    {"cache prune", cache_prune_task},
};

// The plugins that read a setting; none if it is the host's.
std::vector<const Plugin*> readers_of(const std::string& name) {
  Strings known = host_settings();
  std::vector<const Plugin*> readers;
  if (std::count(known.begin(), known.end(), name) != 0) return readers;
  for (const PluginRegistry::Found& found : Runtime::get().plugins.all()) {
    for (const std::string& option : found.plugin ? found.plugin->options() : Strings{}) {
      known.push_back(option);
      if (option == name) readers.push_back(found.plugin);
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
  });
}

OplStatus opl_freeze() { return opl_configure("jit", "off"); }

OplStatus opl_run_task(const char* task, OplOpSet* set, const char* options, const OplCaller* caller, char** report) {
  return at_boundary("", [&] {
    char*& result = *required(report, "report");
    const Json given = options ? parse_json(options, OPL_ARGUMENT_ERROR) : Json::object();
    Strings names;
    for (const auto& [name, run] : kTasks) {
      names.emplace_back(name);
      if (name != required(task, "task")) continue;
      const Busy busy(checked_caller(caller));
      result = copy_text(json_text(run({from_handle(set), given, checked_caller(caller)})));
      return;
    }
    fail(OPL_ARGUMENT_ERROR, "there is no task '", task, "'", suggest(task, names));
  });
}
