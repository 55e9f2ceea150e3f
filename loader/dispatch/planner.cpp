#include "dispatch/planner.h"

#include "dispatch/caller.h"
#include "dispatch/find_code.h"
#include "dispatch/fit.h"
#include "dispatch/load.h"
#include "dispatch/overlap.h"
#include "dispatch/pack.h"

namespace opl {
namespace {

using State = View::State;

// About 20 µs of work, against 0.1 µs for releasing and retaking an interpreter's lock.
constexpr int64_t kSlowBytes = 512 << 10;

const Placement& placement_for(const LiveOp& op, Arguments arguments, const OplCaller& caller) {
  const OplDevice device = common_device(op.model(), arguments);
  const std::string_view backend = caller.backend ? caller.backend : "";
  if (const Placement* found = op.find_placement(device, backend)) return *found;
  const Busy busy(caller);
  return op.place(device, backend);
}

class Planner {
 public:
  Planner(const LiveOp& op, Arguments arguments, const OplCaller& caller, Intent intent, Plan& plan, Strings* story)
      : live_(op),
        op_(op.model()),
        caller_(caller),
        intent_(intent),
        plan_(plan),
        story_(story),
        placement_(placement_for(op, arguments, caller)),
        binding_(op_, arguments, placement_.device.target.facts) {}

  bool run(int only_impl) {
    plan_.placement = &placement_;
    list_tensors();
    if (intent_ == Intent::Call && !plan_.outputs.empty()) return true;
    plan_checks();
    const Route* chosen = nullptr;
    for (const Route& route : placement_.routes) {
      std::string why;
      if (chosen) {
        why = "comes later";
      } else if ((only_impl == 0 || route.number == only_impl) && try_route(route, story_ ? &why : nullptr)) {
        chosen = &route;
        continue;
      }
      if (story_) story_->push_back(cat(title(route), "not used: ", why));
    }
    return chosen != nullptr;
  }

  // The call is at fault if the device has an impl and the call's values or strides rule it out.
  [[noreturn]] void fail_without_impl() {
    Strings lines;
    Strings for_this_device;
    story_ = nullptr;
    for (const Route& route : placement_.routes) {
      std::string why;
      if (try_route(route, &why)) continue;
      lines.push_back(title(route) + "not used: " + why);
      if (route.excluded.empty()) for_this_device.push_back(why);
    }
    const OplStatus status = for_this_device.empty() || lacks_code_ ? OPL_NOT_AVAILABLE : OPL_ARGUMENT_ERROR;
    if (for_this_device.size() == 1) fail(status, for_this_device[0]);
    for (const std::string& backend : backends_of(op_)) {
      PluginRegistry& plugins = Runtime::get().plugins;
      catch_status([&] { plugins.get(backend); }, [&](const char* why) { lines.emplace_back(why); });
    }
    fail(status, "no impl fits this call on ", placement_.device.target.text(), "\n  ", join(lines, "\n  "));
  }

 private:
  static std::string title(const Route& route) {
    return cat("impl ", route.number, " (", route.impl->steps[0].entry, ") ");
  }

  void list_tensors() {
    plan_.outputs.clear();
    plan_.tensors.clear();
    bool writes = false;
    for (int i = 0; i < op_.passed_count; ++i) {
      const View& view = binding_.view(i);
      if (view.state == State::Pending) plan_.outputs.push_back({i, view.dtype, view.layout});
      if (view.state == State::Given && view.has_elements()) plan_.tensors.push_back({i, view.dtype, view.layout});
      writes = writes || op_.arguments[i].written();
      writes_elements_ = writes_elements_ || (op_.arguments[i].written() && view.has_elements());
    }
    writes_elements_ = writes_elements_ || !writes;
  }

  void plan_checks() {
    plan_.pairs.clear();
    plan_.ranges.clear();
    for (int i = 0; i < std::ssize(plan_.tensors); ++i) {
      const Layout& layout = plan_.tensors[i].layout;
      const Argument& argument = op_.arguments[plan_.tensors[i].argument];
      if (argument.least && placement_.device.target.plugin->has_host_memory()) {
        plan_.ranges.push_back(
            {i, binding_.values().evaluate(argument.least), binding_.values().evaluate(argument.most)});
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
        plan_.pairs.push_back(
            {i, k, layout.first_byte - other.end_byte, layout.end_byte - other.first_byte, INT64_MIN});
      }
    }
  }

  bool try_route(const Route& route, std::string* why) {
    if (!route.excluded.empty()) {
      if (why) *why = "it " + route.excluded;
      return false;
    }
    if (!fits(op_, route, binding_, why)) return false;
    const size_t story_length = story_ ? story_->size() : 0;
    if (story_) story_->push_back(title(route) + "chosen");
    plan_.launch_count = 0;
    plan_.slow = false;
    for (const StepRoute& step : route.steps) {
      if (const std::optional<Error> missing = plan_step(route, step)) {
        if (!route.impl->optional || missing->status() != OPL_NOT_AVAILABLE) throw Error(*missing);
        if (story_) story_->resize(story_length);
        if (why) *why = cat("it is optional, and ", missing->what());
        lacks_code_ = true;
        return false;
      }
    }
    plan_memory(*route.impl);
    return true;
  }

  // Returns the error of code that cannot be had.
  std::optional<Error> plan_step(const Route& route, const StepRoute& step_route) {
    const Step& step = *step_route.step;
    if ((!writes_elements_ && intent_ == Intent::Call) || !runs(step, binding_)) return std::nullopt;
    if (plan_.launches.size() == plan_.launch_count) plan_.launches.emplace_back();
    Plan::Launch& launch = plan_.launches[plan_.launch_count];
    const bool launches = writes_elements_ && plan_geometry(step_route, binding_, launch);
    if (!launches && intent_ != Intent::Prepare) return std::nullopt;

    const Loaded* loaded = live_.find_loaded(placement_, step, binding_.values());
    if (!loaded) {
      const Busy busy(caller_);
      const Variant variant = Variant::of(op_, step, binding_.values());
      if (intent_ == Intent::Look) return look_for(route, variant);
      loaded = &load_variant(live_, placement_, route, variant, poll_for_interrupt(caller_));
    }
    if (loaded->error) return loaded->error;
    const Kernel& kernel = *loaded->kernel;
    if (story_)
      story_->push_back(cat("  ", loaded->variant.label(), ": loaded (", origin_name(kernel.origin), ", ",
                            kernel.target, ") ", kernel.path));
    if (!launches) return std::nullopt;
    pack_params(step, kernel, binding_, launch);
    plan_.slow =
        plan_.slow || (placement_.device.target.plugin->has_host_memory() && launch.request.bytes >= kSlowBytes);
    ++plan_.launch_count;
    return std::nullopt;
  }

  std::optional<Error> look_for(const Route& route, const Variant& variant) {
    plan_.lasting = false;
    OpSet& set = live_.set();
    const Recipe recipe = set.recipe(variant);
    const auto kernels = std::make_shared<DeviceKernels>(placement_.device, route.of(*variant.step));
    const Resolution resolution = look_for_code(resolver_for_calls(set, /*dry_run=*/true, kernels), set, recipe, route,
                                                poll_for_interrupt(caller_));
    if (resolution.origin == Origin::Unavailable) return not_available(set, recipe, route, resolution);
    if (!story_) return std::nullopt;
    story_->push_back(cat("  ", variant.label(), ": ", origin_name(resolution.origin)));
    for (const std::string& line : resolution.trace) story_->push_back("    " + line);
    return std::nullopt;
  }

  void plan_memory(const Impl& impl) {
    plan_.scratch.clear();
    plan_.zeroed.clear();
    for (const int i : impl.scratch) {
      if (plan_.launch_count != 0) plan_.scratch.push_back({i, binding_.view(i).dtype, binding_.view(i).layout});
    }
    for (const auto* tensors : {&plan_.tensors, &plan_.scratch}) {
      for (const Plan::Tensor& tensor : *tensors) {
        if (op_.arguments[tensor.argument].zeroed && tensor.layout.elements != 0)
          plan_.zeroed.emplace_back(tensor.argument, tensor.layout.end_byte);
      }
    }
  }

  const LiveOp& live_;
  const Op& op_;
  const OplCaller& caller_;
  Intent intent_;
  Plan& plan_;
  Strings* story_;
  const Placement& placement_;
  Binding binding_;
  bool writes_elements_ = false;
  bool lacks_code_ = false;
};

}  // namespace

void make_plan(const LiveOp& op, Arguments arguments, const OplCaller& caller, Intent intent, Plan& plan,
               Strings* story) {
  Planner planner(op, arguments, caller, intent, plan, story);
  if (!planner.run(0)) planner.fail_without_impl();
}

bool make_plan_with(int impl, const LiveOp& op, Arguments arguments, const OplCaller& caller, Plan& plan) {
  return Planner(op, arguments, caller, Intent::Call, plan, nullptr).run(impl);
}

}  // namespace opl
