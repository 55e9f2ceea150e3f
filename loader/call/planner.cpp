#include "call/planner.h"

#include "call/overlap.h"
#include "call/verdicts.h"
#include "runtime/caller.h"
#include "runtime/find_code.h"
#include "runtime/load.h"

namespace opl {
namespace {

using State = View::State;

// About 20 µs of work, against 0.1 µs for releasing and retaking an interpreter's lock.
constexpr int64_t kSlowBytes = 512 << 10;

const Placement& placement_for(const Call& call) {
  const OplDevice device = common_device(call.op.model(), call.arguments);
  const std::string_view backend = call.caller.backend ? call.caller.backend : "";
  if (const Placement* found = call.op.find_placement(device, backend)) return *found;
  const Busy busy(call.caller);
  return call.op.place(device, backend);
}

}  // namespace

Planner::Planner(const Call& call, Intent intent, Plan& plan, std::span<const int64_t> new_alignments)
    : call_(call),
      op_(call.op.model()),
      intent_(intent),
      plan_(plan),
      placement_(placement_for(call)),
      solution_(op_, call.arguments, placement_.device.target.facts, new_alignments) {
  plan_.placement = &placement_;
  list_tensors();
}

void Planner::run() {
  // Where the new outputs lie may change the choice, so the rest waits for them.
  if (intent_ == Intent::Call && !plan_.outputs.empty()) return;
  if (!try_routes(placement_.routes)) fail_without_impl(*this);
}

bool Planner::try_routes(std::span<const Route> routes) {
  plan_checks();
  while (const std::optional<Choice> choice = select(routes, solution_)) {
    search_.chosen = choice->route;
    const std::optional<Error> missing = plan_steps(*choice);
    if (!missing) {
      plan_memory(*choice->route->impl);
      return true;
    }
    if (!choice->route->impl->optional || missing->status() != OPL_NOT_AVAILABLE) throw Error(*missing);
    search_.passed_over.emplace(choice->route, *missing);
    search_.chosen = nullptr;
    search_.found.clear();
    routes = routes.subspan(choice->route - routes.data() + 1);
  }
  return false;
}

void Planner::list_tensors() {
  plan_.outputs.clear();
  plan_.tensors.clear();
  bool writes = false;
  for (int i = 0; i < op_.passed_count; ++i) {
    const View& view = solution_.view(i);
    if (view.state == State::Pending) plan_.outputs.push_back({i, view.dtype, view.layout});
    if (view.state == State::Given && view.has_elements()) plan_.tensors.push_back({i, view.dtype, view.layout});
    writes = writes || op_.arguments[i].written();
    writes_elements_ = writes_elements_ || (op_.arguments[i].written() && view.has_elements());
  }
  writes_elements_ = writes_elements_ || !writes;
}

void Planner::plan_checks() {
  plan_.pairs.clear();
  plan_.ranges.clear();
  for (int i = 0; i < std::ssize(plan_.tensors); ++i) {
    const Layout& layout = plan_.tensors[i].layout;
    const Argument& argument = op_.arguments[plan_.tensors[i].argument];
    if (argument.least && placement_.device.target.plugin->has_host_memory()) {
      plan_.ranges.push_back(
          {i, solution_.values().evaluate(argument.least), solution_.values().evaluate(argument.most)});
    }
    if (!argument.written()) continue;
    if (overlaps_itself(layout) || (argument.zeroed && !layout.is_dense())) {
      fail(OPL_ARGUMENT_ERROR, argument.name, " is ", layout.shape_text(), " with strides ", layout.strides_text(),
           argument.zeroed ? ", but the op zeroes it" : ", so it overlaps itself, but the op writes it",
           "; pass a contiguous tensor");
    }
    for (int k = 0; k < std::ssize(plan_.tensors); ++k) {
      const Layout& other = plan_.tensors[k].layout;
      if (k == i || (k > i && op_.arguments[plan_.tensors[k].argument].written())) continue;
      plan_.pairs.push_back({i, k, layout.first_byte - other.end_byte, layout.end_byte - other.first_byte, INT64_MIN});
    }
  }
}

std::optional<Error> Planner::plan_steps(const Choice& choice) {
  plan_.launch_count = 0;
  plan_.slow = false;
  if (!writes_elements_ && intent_ != Intent::Prepare) return std::nullopt;
  for (size_t i = 0; i < choice.route->steps.size(); ++i) {
    if (!choice.steps[i]) continue;
    if (std::optional<Error> missing = plan_step(*choice.route, choice.route->steps[i])) return missing;
  }
  return std::nullopt;
}

std::optional<Error> Planner::plan_step(const Route& route, const StepRoute& step_route) {
  const Step& step = *step_route.step;
  if (plan_.launches.size() == plan_.launch_count) plan_.launches.emplace_back();
  Launch& launch = plan_.launches[plan_.launch_count];
  const bool launches = writes_elements_ && launch.bind_geometry(step_route, solution_);
  if (!launches && intent_ != Intent::Prepare) return std::nullopt;

  const Loaded* loaded = call_.op.find_loaded(placement_, step, solution_.values());
  if (!loaded) {
    const Busy busy(call_.caller);
    const Variant variant = Variant::of(op_, step, solution_.values());
    if (intent_ == Intent::Look) return look_for(route, variant);
    loaded = &load_variant(call_.op, placement_, route, variant, poll_for_interrupt(call_.caller));
  }
  if (loaded->error) return loaded->error;
  if (intent_ == Intent::Look) search_.found.push_back({loaded->variant, loaded->kernel, {}});
  if (!launches) return std::nullopt;
  launch.bind_params(*loaded->kernel, solution_);
  if (placement_.device.target.plugin->has_host_memory() && launch.request().bytes >= kSlowBytes) plan_.slow = true;
  ++plan_.launch_count;
  return std::nullopt;
}

std::optional<Error> Planner::look_for(const Route& route, const Variant& variant) {
  OpSet& set = call_.op.set();
  const Recipe recipe = set.recipe(variant);
  const auto kernels = std::make_shared<DeviceKernels>(placement_.device, route.of(*variant.step));
  const Resolver resolver = resolver_for_calls(set, /*dry_run=*/true, kernels);
  const Resolution resolution = look_for_code(resolver, set, recipe, route, poll_for_interrupt(call_.caller));
  if (resolution.origin == Origin::Unavailable) return not_available(set, recipe, route, resolution);
  search_.found.push_back({variant, nullptr, resolution});
  return std::nullopt;
}

void Planner::plan_memory(const Impl& impl) {
  plan_.scratch.clear();
  plan_.zeroed.clear();
  for (const int i : impl.scratch) {
    if (plan_.launch_count != 0) plan_.scratch.push_back({i, solution_.view(i).dtype, solution_.view(i).layout});
  }
  for (const auto* tensors : {&plan_.tensors, &plan_.scratch}) {
    for (const Plan::Tensor& tensor : *tensors) {
      if (op_.arguments[tensor.argument].zeroed && tensor.layout.elements != 0)
        plan_.zeroed.emplace_back(tensor.argument, tensor.layout.end_byte);
    }
  }
}

}  // namespace opl
