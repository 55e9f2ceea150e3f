#include "verify/verify.h"

#include <cmath>

#include "verify/trial.h"

namespace opl {
namespace {

// Two runs start from different bytes, so that an element which neither writes shows as a difference.
constexpr char kReferenceFiller = '\x11';
constexpr char kTrialFiller = '\x66';

constexpr const char* kCpuImpl = "the CPU impl";

double default_tolerance(DType dtype) {
  if (dtype.is_integer()) return 0;
  if (dtype.code() == OPL_BFLOAT) return 2e-2;
  return dtype.bits() == 64 ? 1e-10 : dtype.bits() == 32 ? 1e-4 : dtype.bits() == 16 ? 3e-3 : 0.15;
}

// The first element that is further from the reference than tolerance * (1 + |reference|).
std::string first_difference(const Op& op, const Example& got, const Example& expected) {
  for (int i = 0; i < op.passed_count; ++i) {
    if (!op.arguments[i].written() || !got.tensors[i]) continue;
    const HostTensor& tensor = *got.tensors[i];
    const double tolerance =
        std::max(default_tolerance(tensor.dtype), tensor.dtype.is_integer() ? 0 : op.tolerance.value_or(0));
    for (int64_t k = 0; k < tensor.size(); ++k) {
      const long double value = tensor.get(k);
      const long double wanted = expected.tensors[i]->get(k);
      const bool close = std::isfinite(wanted) && std::abs(value - wanted) <= tolerance * (1 + std::abs(wanted));
      if (close || value == wanted || (std::isnan(value) && std::isnan(wanted))) continue;
      const std::string element = op.arguments[i].name + tensor.index_text(k);
      const bool untouched =
          tensor.bytes.substr(k * tensor.dtype.bytes(), tensor.dtype.bytes()).find_first_not_of(kTrialFiller) ==
          std::string::npos;
      if (untouched) return element + " was never written";
      return cat(element, " is ", real_text(static_cast<double>(value)), ", but should be ",
                 real_text(static_cast<double>(wanted)));
    }
  }
  return "";
}

std::optional<Example> ask_caller(const LiveOp& op, const Example& example, const OplCaller& caller) {
  if (!caller.reference) return std::nullopt;
  Example wide = example;
  std::vector<OplTensor> described(wide.tensors.size());
  for (size_t i = 0; i < described.size(); ++i) {
    std::optional<HostTensor>& tensor = wide.tensors[i];
    if (!tensor) continue;
    tensor = tensor->converted(tensor->dtype.is_integer() ? kI64 : kF64);
    described[i] = {tensor->bytes.data(),
                    {OPL_DEVICE_CPU, 0},
                    tensor->layout.ndim,
                    tensor->dtype.dlpack(),
                    tensor->layout.shape,
                    nullptr,
                    0};
  }
  const std::vector<OplValue> values = wide.values(described);
  const int answer = caller.reference(caller.user, reinterpret_cast<const OplOp*>(&op), values.data(), values.size());
  if (answer < 0) throw Interrupted{};
  return answer == 0 ? std::optional(std::move(wide)) : std::nullopt;
}

class Verifier {
 public:
  Verifier(const OplCaller& caller, const Plugin* only)
      : caller_(caller), devices_(only ? only->devices() : Runtime::get().plugins.devices()) {}

  Json run(const LiveOp& op) {
    const std::vector<Example> examples =
        in_context(op.set().manifest().where(op.model().name), [&] { return make_examples(op.model()); });
    std::vector<Reference> references;
    Json results = Json::array();
    for (const Device& device : devices_) {
      for (const Route& route : op.routes(device.target)) {
        if (!route.excluded.empty()) continue;
        while (references.size() < examples.size())
          references.push_back(reference_for(op, examples[references.size()]));
        results.push_back(verify_impl(op, device, route, examples, references));
      }
    }
    if (!results.empty()) return results;
    return Json::array({{{"op", op.model().name},
                         {"target", nullptr},
                         {"ordinal", nullptr},
                         {"impl", nullptr},
                         {"cases", 0},
                         {"status", "skipped"},
                         {"detail", "no impl is for a device of this machine"}}});
  }

 private:
  struct Reference {
    std::optional<Example> result;
    std::string source;
  };

  Reference reference_for(const LiveOp& op, const Example& example) const {
    if (std::optional<Example> result = ask_caller(op, example, caller_)) return {std::move(result), "the reference"};
    try {
      const Device host = Runtime::get().plugins.owner(OPL_DEVICE_CPU, backends_of(op.model())).device(0);
      std::optional<Trial> trial = run_trial(op, host, 0, example, kReferenceFiller, caller_);
      if (trial) return {std::move(trial->after), kCpuImpl};
    } catch (const Error&) {
      return {};  // The CPU impl's own result tells of it.
    }
    return {};
  }

  Json verify_impl(const LiveOp& op, const Device& device, const Route& route, const std::vector<Example>& examples,
                   const std::vector<Reference>& references) const {
    Json result{
        {"op", op.model().name},
        {"target", device.target.text()},
        {"ordinal", device.ordinal},
        {"impl", route.number},
        {"cases", 0},
        {"status", "skipped"},
        {"detail", route.impl->optional ? "the op's example does not reach it, or it is optional and has no code"
                                        : "the op's example does not reach it"}};
    int cases = 0;
    for (size_t i = 0; i < examples.size(); ++i) {
      std::string fault;
      try {
        const std::optional<Trial> trial = run_trial(op, device, route.number, examples[i], kTrialFiller, caller_);
        if (!trial) continue;
        fault = trial->fault.empty() && references[i].result
                    ? first_difference(op.model(), trial->after, *references[i].result)
                    : trial->fault;
      } catch (const Error& error) {
        fault = error.what();
      }
      result["cases"] = ++cases;
      if (!fault.empty()) {
        result.update({{"status", "failed"},
                       {"detail", examples[i].label.empty() ? fault : cat("with ", examples[i].label, ": ", fault)}});
        break;
      }
      if (!references[i].result) {
        result.update({{"status", "unchecked"},
                       {"detail", "it ran within its bounds, but there is no CPU impl or reference to compare with"}});
      } else if (result["status"] != "unchecked") {
        const bool is_itself =
            references[i].source == kCpuImpl && device.target.plugin->device_type() == OPL_DEVICE_CPU;
        result.update({{"status", "passed"},
                       {"detail", is_itself ? "wrote every output within bounds; the CPU is the reference"
                                            : "agrees with " + references[i].source}});
      }
    }
    return result;
  }

  const OplCaller& caller_;
  std::vector<Device> devices_;
};

}  // namespace

Json verify_op(const LiveOp& op, const OplCaller& caller, const Plugin* only) { return Verifier(caller, only).run(op); }

Json verify_task(const Task& task) {
  const Strings chosen = task.options({"ops"}).texts("ops");
  OpSet& set = task.required_set();
  const Strings& names = chosen.empty() ? set.manifest().op_names() : chosen;
  Verifier verifier(task.caller, nullptr);
  Json results = Json::array();
  size_t done = 0;
  for (const std::string& name : names) {
    for (const Json& result : verifier.run(set.op(name))) results.push_back(result);
    task.report_progress(++done, names.size(), "verified " + name);
  }
  const auto failed = [](const Json& result) { return result["status"] == "failed"; };
  return {{"results", results}, {"ok", std::none_of(results.begin(), results.end(), failed)}};
}

}  // namespace opl
