#pragma once

#include "manifest/model.h"
#include "plugin/plugin.h"

namespace opl {

struct StepRoute {
  const Step* step;
  uint32_t kind_flags;
  // For each of the plugin's settings: the step's, or null; and its value, if that is a word.
  std::vector<const LaunchSetting*> settings;
  std::vector<OplSettingValue> words;
};

// An impl as it stands for one target, before any call.
struct Route {
  const Impl* impl;
  int number;            // from 1, as messages count impls
  std::string excluded;  // why the target cannot use it; empty if it can
  Target build;          // what its code is built for
  std::vector<StepRoute> steps;

  const StepRoute& of(const Step& step) const { return steps[&step - impl->steps.data()]; }
};

// One route for each impl. Checks what only the plugin can judge: targets, kinds, geometry and launch settings.
std::vector<Route> find_routes(const Op& op, const Target& target);

// The backends that the op's impls name, in order.
Strings backends_of(const Op& op);

// Plugins take targets without their backend. Nothing if the text is another backend's.
std::optional<std::string> own_target(const Plugin& plugin, const std::string& text);

// How well code for a target such as "cpu:x86-64-v3" suits a device; 0 if it does not run there.
int rank_of(const std::string& built, const Target& target);

}  // namespace opl
