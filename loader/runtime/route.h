#pragma once

#include "manifest/model.h"
#include "resolve/admit.h"

namespace opl {

struct StepRoute {
  const Step* step;
  uint32_t kind_flags;
  // For each of the plugin's launch keys: the step's, or null; and its value, if that is a word.
  std::vector<const LaunchKey*> keys;
  std::vector<OplSettingValue> words;
};

// An impl as it stands for one target, before any call.
struct Route {
  const Impl* impl;
  int number;            // from 1, as messages count impls
  std::string excluded;  // why the target cannot use it; empty if it can
  TargetNeed targets;
  std::vector<StepRoute> steps;

  const StepRoute& of(const Step& step) const { return steps[&step - impl->steps.data()]; }
};

// One route for each impl. Checks what only the plugin can judge: targets, kinds, geometry and launch keys.
std::vector<Route> find_routes(const Op& op, const Target& target);

// The backends that the op's impls name, in order.
Strings backends_of(const Op& op);

}  // namespace opl
