#include "dispatch/route.h"

#include <algorithm>

namespace opl {
namespace {

// The position of a name in one of a plugin's lists.
template <class Named>
size_t position_in(const std::vector<Named>& list, const std::string& name, const Plugin& plugin, const char* what) {
  Strings names;
  for (const Named& item : list) names.emplace_back(item.name);
  const auto found = std::find(names.begin(), names.end(), name);
  if (found != names.end()) return found - names.begin();
  fail(OPL_MANIFEST_ERROR, what, ": the ", plugin.name(), " plugin has no '", name, "'", suggest(name, names));
}

void check_keys(const Step& step, uint32_t flags, const Plugin& plugin) {
  const std::string kind = cat("kind '", step.kind, "' on ", plugin.name());
  const bool has_code = step.has_source() || !step.binaries.empty();
  if ((flags & OPL_KIND_LIBRARY_OP) != 0 ? has_code : !has_code) {
    fail(OPL_MANIFEST_ERROR, kind, has_code ? " takes no" : " needs one of", " source, code or binaries");
  }
  if ((flags & OPL_KIND_GRID) != 0 && step.grid.empty()) fail(OPL_MANIFEST_ERROR, kind, " needs a grid");
  if ((flags & OPL_KIND_GRID) == 0 && (!step.grid.empty() || !step.block.empty() || step.shared)) {
    fail(OPL_MANIFEST_ERROR, kind, " takes no grid, block or shared");
  }
  if ((flags & OPL_KIND_SPLIT) == 0 && step.split) fail(OPL_MANIFEST_ERROR, kind, " takes no split");
  for (const Param& param : step.params) {
    using Form = Param::Form;
    if ((flags & OPL_KIND_GRID) != 0 && param.form == Form::Allocator)
      fail(OPL_MANIFEST_ERROR, "params: device code cannot call 'allocator'; declare scratch");
    if ((flags & OPL_KIND_LIBRARY_OP) == 0 &&
        (param.wrapping != 0 || param.form == Form::Text || param.form == Form::DType))
      fail(OPL_MANIFEST_ERROR, "params: ", kind, " takes no lists or objects; those are for a vendor library's ops");
    if ((flags & OPL_KIND_STATED) != 0 && param.form == Form::Real && param.wrapping == 0 && !param.stated) {
      fail(OPL_MANIFEST_ERROR, "params: ", kind, " cannot tell whether ", step.entry, " takes '", param.text,
           "' as a double or a float; write '", param.text, ": f64' or '", param.text, ": f32'");
    }
  }
}

StepRoute route_step(const Step& step, const Plugin& plugin) {
  StepRoute route{&step, plugin.kinds()[position_in(plugin.kinds(), step.kind, plugin, "kind")].flags, {}, {}};
  check_keys(step, route.kind_flags, plugin);
  route.settings.resize(plugin.settings().size());
  route.words.resize(plugin.settings().size());
  for (const LaunchSetting& setting : step.launch) {
    const size_t position = position_in(plugin.settings(), setting.name, plugin, "launch");
    const Strings words = from_c_list(plugin.settings()[position].words);
    const auto word = std::find(words.begin(), words.end(), setting.word);
    if (word != words.end()) {
      route.words[position] = {1, {word - words.begin()}};
    } else if (words.empty() && !setting.values.empty()) {
      route.settings[position] = &setting;
    } else {
      fail(OPL_MANIFEST_ERROR, "launch: ", setting.name, ": unknown name '", setting.word, "'",
           suggest(setting.word, words));
    }
  }
  return route;
}

// An impl that needs more than the target's name promises, but that the device has, is built for what it needs.
bool apply_targets(Route& route, const Target& target) {
  const Plugin& plugin = *target.plugin;
  bool limited = false;
  bool allowed = false;
  for (const std::string& text : route.impl->targets) {
    const std::optional<std::string> name = own_target(plugin, text);
    if (!name) continue;
    limited = true;
    try {
      const Target listed = plugin.target(*name);
      const int rank = plugin.rank(listed.name, target.name);
      allowed = allowed || rank > 0;
      if (rank > plugin.rank(route.build.name, target.name)) route.build.name = listed.name;
    } catch (const Error& error) {
      fail(OPL_MANIFEST_ERROR, "targets: ", error.what());
    }
  }
  return allowed || !limited;
}

}  // namespace

std::vector<Route> find_routes(const Op& op, const Target& target) {
  std::vector<Route> routes;
  for (const Impl& impl : op.impls) {
    Route route{&impl, static_cast<int>(routes.size()) + 1, "", target.for_building(), {}};
    in_context(cat("impl ", route.number), [&] {
      if (std::count(impl.backends.begin(), impl.backends.end(), target.plugin->name()) == 0) {
        route.excluded = cat("is for ", join(impl.backends, " and "));
        return;
      }
      if (!apply_targets(route, target)) route.excluded = cat("is limited to ", join(impl.targets));
      for (const Step& step : impl.steps) route.steps.push_back(route_step(step, *target.plugin));
    });
    routes.push_back(std::move(route));
  }
  return routes;
}

Strings backends_of(const Op& op) {
  Strings backends;
  for (const Impl& impl : op.impls) {
    for (const std::string& backend : impl.backends) {
      if (std::count(backends.begin(), backends.end(), backend) == 0) backends.push_back(backend);
    }
  }
  return backends;
}

std::optional<std::string> own_target(const Plugin& plugin, const std::string& text) {
  const size_t length = plugin.name().size();
  if (!text.starts_with(plugin.name()) || text.size() <= length || text[length] != ':') return std::nullopt;
  return text.substr(length + 1);
}

int rank_of(const std::string& built, const Target& target) {
  const std::optional<std::string> name = own_target(*target.plugin, built);
  return name ? target.plugin->rank(*name, target.name) : 0;
}

}  // namespace opl
