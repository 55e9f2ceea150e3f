#include "verify/verify.h"

#include <cmath>

#include "runtime/caller.h"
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

  std::vector<ImplResult> run(const LiveOp& op) {
    const std::vector<Example> examples =
        in_context(op.set().manifest().where(op.model().name), [&] { return make_examples(op.model()); });
    std::vector<Reference> references;
    std::vector<ImplResult> results;
    for (const Device& device : devices_) {
      for (const Route& route : op.routes(device.target)) {
        if (!route.excluded.empty()) continue;
        while (references.size() < examples.size())
          references.push_back(reference_for(op, examples[references.size()]));
        results.push_back(verify_impl(op, device, route, examples, references));
      }
    }
    if (results.empty())
      results.push_back({.op = op.model().name, .detail = "no impl is for a device of this machine"});
    return results;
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

  ImplResult verify_impl(const LiveOp& op, const Device& device, const Route& route,
                         const std::vector<Example>& examples, const std::vector<Reference>& references) const {
    ImplResult result{.op = op.model().name,
                      .target = device.target.text(),
                      .ordinal = device.ordinal,
                      .impl = route.number,
                      .detail = cat("the op's example does not reach it",
                                    route.impl->optional ? ", or it is optional and has no code" : "")};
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
      ++result.cases;
      if (!fault.empty()) {
        result.status = Verdict::Failed;
        result.detail = examples[i].label.empty() ? fault : cat("with ", examples[i].label, ": ", fault);
        break;
      }
      if (!references[i].result) {
        result.status = Verdict::Unchecked;
        result.detail = "it ran within its bounds, but there is no CPU impl or reference to compare with";
      } else if (result.status != Verdict::Unchecked) {
        const bool is_itself =
            references[i].source == kCpuImpl && device.target.plugin->device_type() == OPL_DEVICE_CPU;
        result.status = Verdict::Passed;
        result.detail = is_itself ? "wrote every output within bounds; the CPU is the reference"
                                  : "agrees with " + references[i].source;
      }
    }
    return result;
  }

  const OplCaller& caller_;
  std::vector<Device> devices_;
};

}  // namespace

std::vector<ImplResult> verify_op(const LiveOp& op, const OplCaller& caller, const Plugin* only) {
  return Verifier(caller, only).run(op);
}

VerifyReport verify(OpSet& set, const Strings& ops, const OplCaller& caller) {
  const Strings& names = ops.empty() ? set.manifest().op_names() : ops;
  Verifier verifier(caller, nullptr);
  VerifyReport report;
  size_t done = 0;
  for (const std::string& name : names) {
    for (ImplResult& result : verifier.run(set.op(name))) {
      report.ok = report.ok && result.status != Verdict::Failed;
      report.results.push_back(std::move(result));
    }
    report_progress(caller, ++done, names.size(), "verified " + name);
  }
  return report;
}

}  // namespace opl
