#include "call/verdicts.h"

namespace opl {
namespace {

using Reason = Misfit::Reason;

std::string misfit_text(const Misfit& misfit, const Route& route, Solution& solution) {
  const Op& op = solution.op();
  if (misfit.reason == Reason::Target) return "it " + route.excluded;
  if (misfit.reason == Reason::When) return "it needs " + route.impl->when.text;
  if (misfit.reason == Reason::UnequalStrides) {
    const auto [first, second] = misfit.slots;
    return cat(op.slots[first].name, " is ", solution.values()[first], " and ", op.slots[second].name, " is ",
               solution.values()[second], ", but they must be equal; pass tensors that are laid out alike");
  }
  const Argument& argument = op.arguments[misfit.argument];
  const Layout& layout = solution.view(misfit.argument).layout;
  const std::string problem =
      misfit.reason == Reason::NotDense
          ? cat("its dimension '", argument.dimensions[misfit.dimension].text, "' must be dense")
          : cat("its leading dimensions must collapse to ",
                misfit.reason == Reason::NotOneStride ? "one stride" : "two strides");
  return cat(argument.name, " is ", layout.shape_text(), " with strides ", layout.strides_text(), ", but ", problem,
             " (", argument.declaration, "); pass a contiguous ", argument.written() ? "tensor" : "copy",
             ", or have the impl take the strides");
}

std::string title(const Route& route) { return cat("impl ", route.number, " (", route.impl->steps[0].entry, ") "); }

std::string why_not(const Route& route, Planner& planner) {
  const CodeSearch& search = planner.search();
  if (search.chosen && search.chosen < &route) return "comes later";
  if (search.passed_over.contains(&route)) return cat("it is optional, and ", search.passed_over.at(&route).what());
  const std::optional<Misfit> misfit = find_misfit(route, planner.solution());
  return misfit ? misfit_text(*misfit, route, planner.solution()) : "the call fails before that";
}

void add_code(const CodeSearch::Found& found, Strings& lines) {
  const std::string label = "  " + found.variant.label();
  if (const Kernel* kernel = found.kernel) {
    lines.push_back(cat(label, ": loaded (", origin_name(kernel->origin), ", ", kernel->target, ") ", kernel->path));
    return;
  }
  lines.push_back(cat(label, ": ", origin_name(found.resolution.origin)));
  for (const std::string& line : found.resolution.trace) lines.push_back("    " + line);
}

}  // namespace

Strings verdicts(Planner& planner) {
  Strings lines;
  for (const Route& route : planner.placement().routes) {
    if (&route != planner.search().chosen) {
      lines.push_back(cat(title(route), "not used: ", why_not(route, planner)));
      continue;
    }
    lines.push_back(title(route) + "chosen");
    for (const CodeSearch::Found& found : planner.search().found) add_code(found, lines);
  }
  return lines;
}

// The call is at fault if the device has an impl and the call's values or strides rule it out.
void fail_without_impl(Planner& planner) {
  Strings for_this_device;
  for (const Route& route : planner.placement().routes) {
    if (route.excluded.empty()) for_this_device.push_back(why_not(route, planner));
  }
  const bool lacks_code = for_this_device.empty() || !planner.search().passed_over.empty();
  const OplStatus status = lacks_code ? OPL_NOT_AVAILABLE : OPL_ARGUMENT_ERROR;
  if (for_this_device.size() == 1) fail(status, for_this_device[0]);
  Strings lines = verdicts(planner);
  for (const std::string& backend : backends_of(planner.solution().op())) {
    catch_status([&] { Runtime::get().plugins.get(backend); }, [&](const char* why) { lines.emplace_back(why); });
  }
  fail(status, "no impl fits this call on ", planner.placement().device.target.text(), "\n  ", join(lines, "\n  "));
}

}  // namespace opl
