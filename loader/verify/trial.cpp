#include "verify/trial.h"

#include <list>

#include "call/execute.h"
#include "call/planner.h"

namespace opl {
namespace {

constexpr size_t kGuardBytes = 4096;
constexpr char kGuard = '\x5A';

// Device memory with a guard zone on each side.
class GuardedBuffer {
 public:
  GuardedBuffer(const Device& device, const std::string& content)
      : device_(device), size_(content.size() + 2 * kGuardBytes) {
    const std::string guard(kGuardBytes, kGuard);
    start_ = memory(OPL_MEMORY_ALLOCATE, nullptr, nullptr);
    memory(OPL_MEMORY_UPLOAD, start_, cat(guard, content, guard).data());
  }
  GuardedBuffer(const GuardedBuffer&) = delete;
  ~GuardedBuffer() {
    catch_status([&] { memory(OPL_MEMORY_FREE, start_, nullptr); }, [](const char*) {});
  }

  void* data() const { return static_cast<char*>(start_) + kGuardBytes; }

  // Says which guard, if any, was written.
  std::string download(std::string& content) const {
    std::string all(size_, 0);
    memory(OPL_MEMORY_DOWNLOAD, all.data(), start_);
    content = all.substr(kGuardBytes, size_ - 2 * kGuardBytes);
    if (all.find_first_not_of(kGuard) < kGuardBytes) return "before the start";
    return all.find_first_not_of(kGuard, size_ - kGuardBytes) == std::string::npos ? "" : "past the end";
  }

 private:
  void* memory(OplMemoryOp op, void* to, const void* from) const {
    return device_.target.plugin->memory(op, device_.ordinal, nullptr, to, from, size_);
  }

  const Device& device_;
  size_t size_;
  void* start_;
};

struct Scratch {
  const Device& device;
  std::list<GuardedBuffer> buffers{};

  static int allocate(void* user, int32_t /*argument*/, OplTensor* tensor) {
    auto& self = *static_cast<Scratch*>(user);
    int64_t bytes = tensor->dtype.bits / 8;
    for (int k = 0; k < tensor->ndim; ++k) bytes *= tensor->shape[k];
    const auto make = [&] { tensor->data = self.buffers.emplace_back(self.device, std::string(bytes, '\xFF')).data(); };
    return catch_status(make, [](const char*) {});
  }
};

}  // namespace

std::optional<Trial> run_trial(const LiveOp& op, const Device& device, int impl, const Example& example, char filler,
                               const OplCaller& caller) {
  const Op& model = op.model();
  const Plugin& plugin = *device.target.plugin;
  Trial trial{example, ""};
  std::vector<std::optional<GuardedBuffer>> buffers(model.passed_count);
  std::vector<OplTensor> described(model.passed_count);
  for (int i = 0; i < model.passed_count; ++i) {
    if (!example.tensors[i]) continue;
    HostTensor& tensor = *trial.after.tensors[i];
    if (model.arguments[i].role == Argument::Role::Output) tensor.bytes.assign(tensor.bytes.size(), filler);
    void* data = buffers[i].emplace(device, tensor.bytes).data();
    described[i] = {data,
                    {plugin.device_type(), device.ordinal},
                    tensor.layout.ndim,
                    tensor.dtype.dlpack(),
                    tensor.layout.shape,
                    nullptr,
                    0};
  }
  const std::vector<OplValue> values = example.values(described);
  const Arguments arguments{values.data(), values.size()};

  // The verify task has told its caller that it is busy, and only interrupts are its business.
  OplCaller planning{};
  planning.user = caller.user;
  planning.interrupted = caller.interrupted;
  planning.backend = plugin.name().c_str();
  Plan plan;
  const Call call{op, arguments, planning};
  Planner planner(call, Intent::Call, plan);
  const std::span<const Route> routes = planner.placement().routes;
  if (!planner.try_routes(impl == 0 ? routes : routes.subspan(impl - 1, 1))) return std::nullopt;
  Scratch scratch{device};
  OplCaller running{};
  running.user = &scratch;
  running.allocate = Scratch::allocate;
  execute(model, plan, arguments, running);
  plugin.sync(device.ordinal, nullptr);

  for (int i = 0; i < model.passed_count; ++i) {
    if (!buffers[i]) continue;
    const Argument& argument = model.arguments[i];
    std::string& bytes = trial.after.tensors[i]->bytes;
    if (const std::string where = buffers[i]->download(bytes); !where.empty())
      trial.fault = cat("it wrote ", where, " of ", argument.name);
    if (!argument.written() && bytes != example.tensors[i]->bytes)
      trial.fault = cat("it wrote to ", argument.name, ", which is not mut");
  }
  for (const GuardedBuffer& buffer : scratch.buffers) {
    std::string ignored;
    if (const std::string where = buffer.download(ignored); !where.empty())
      trial.fault = cat("it wrote ", where, " of its scratch");
  }
  return trial;
}

}  // namespace opl
