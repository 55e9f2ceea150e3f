#include "runtime/route.h"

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
  route.keys.resize(plugin.launch_keys().size());
  route.words.resize(plugin.launch_keys().size());
  for (const LaunchKey& key : step.launch) {
    const size_t position = position_in(plugin.launch_keys(), key.name, plugin, "launch");
    const Strings words = from_c_list(plugin.launch_keys()[position].words);
    const auto word = std::find(words.begin(), words.end(), key.word);
    if (word != words.end()) {
      route.words[position] = {1, {word - words.begin()}};
    } else if (words.empty() && !key.values.empty()) {
      route.keys[position] = &key;
    } else {
      fail(OPL_MANIFEST_ERROR, "launch: ", key.name, ": unknown name '", key.word, "'", suggest(key.word, words));
    }
  }
  return route;
}

// An impl that needs more than the target's name promises, but that the device has, is built for what it needs.
bool apply_targets(const Impl& impl, TargetNeed& targets) {
  const Target& device = targets.device;
  const Plugin& plugin = *device.plugin;
  bool limited = false;
  for (const std::string& text : impl.targets) {
    const std::optional<std::string> name = device.without_backend(text);
    if (!name) continue;
    limited = true;
    try {
      const std::string listed = plugin.target(*name).name;
      const int rank = plugin.rank(listed, device.name);
      if (rank > 0) targets.least_targets.push_back(listed);
      if (rank > plugin.rank(targets.build_target, device.name)) targets.build_target = listed;
    } catch (const Error& error) {
      fail(OPL_MANIFEST_ERROR, "targets: ", error.what());
    }
  }
  return !limited || !targets.least_targets.empty();
}

}  // namespace

std::vector<Route> find_routes(const Op& op, const Target& target) {
  std::vector<Route> routes;
  for (const Impl& impl : op.impls) {
    Route route{&impl, static_cast<int>(routes.size()) + 1, "", {target, target.build_target}, {}};
    in_context(cat("impl ", route.number), [&] {
      if (std::count(impl.backends.begin(), impl.backends.end(), target.plugin->name()) == 0) {
        route.excluded = cat("is for ", join(impl.backends, " and "));
        return;
      }
      if (!apply_targets(impl, route.targets)) route.excluded = cat("is limited to ", join(impl.targets));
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

}  // namespace opl
