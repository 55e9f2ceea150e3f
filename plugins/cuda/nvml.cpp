#include "cuda/nvml.h"

#include <algorithm>
#include <cstdlib>

#include "cuda/look_alike.h"
#include "cuda/targets.h"

namespace opl::plugin::cuda {
namespace {

struct Gpu {
  std::string target;
  std::string uuid;
};

// All of the machine's, in the order of the PCI bus.
std::vector<Gpu> list_gpus() {
  const Library nvml = open_genuine("libnvidia-ml.so.1", "nvmlInit_v2");
  int (*start)() = nullptr;
  int (*stop)() = nullptr;
  int (*get_count)(unsigned*) = nullptr;
  int (*get_device)(unsigned, void**) = nullptr;
  int (*get_capability)(void*, int*, int*) = nullptr;
  int (*get_uuid)(void*, char*, unsigned) = nullptr;
  nvml.get("nvmlInit_v2", start);
  nvml.get("nvmlShutdown", stop);
  nvml.get("nvmlDeviceGetCount_v2", get_count);
  nvml.get("nvmlDeviceGetHandleByIndex_v2", get_device);
  nvml.get("nvmlDeviceGetCudaComputeCapability", get_capability);
  nvml.get("nvmlDeviceGetUUID", get_uuid);
  if (const int result = start(); result != 0) fail(OPL_NOT_AVAILABLE, "nvmlInit failed with code ", result);
  unsigned count = 0;
  get_count(&count);
  std::vector<Gpu> gpus;
  for (unsigned i = 0; i < count; ++i) {
    void* device = nullptr;
    int major = 0;
    int minor = 0;
    char uuid[96] = {};
    if (get_device(i, &device) != 0 || get_capability(device, &major, &minor) != 0) continue;
    get_uuid(device, uuid, sizeof uuid - 1);
    gpus.push_back({Arch::of_device(major, minor).text(), uuid});
  }
  stop();
  return gpus;
}

// The GPUs that an entry of CUDA_VISIBLE_DEVICES may mean. By default CUDA counts from the fastest, by a measure that
// only the driver knows, so a number may mean any of them; as may a MIG instance.
std::vector<Gpu> meant_by(std::string_view entry, std::vector<Gpu> gpus) {
  if (entry.starts_with("MIG-")) return gpus;
  if (entry.starts_with("GPU-")) {
    std::erase_if(gpus, [&](const Gpu& gpu) { return !gpu.uuid.starts_with(entry); });
    return gpus;
  }
  const int64_t number = parse_integer(entry).value_or(-1);
  if (number < 0 || number >= std::ssize(gpus)) return {};
  return environment("CUDA_DEVICE_ORDER") == "PCI_BUS_ID" ? std::vector{gpus[number]} : gpus;
}

}  // namespace

Strings targets_from_nvml() {
  const std::vector<Gpu> gpus = list_gpus();
  Strings targets;
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (!visible) {
    for (const Gpu& gpu : gpus) targets.push_back(gpu.target);
    return targets;
  }
  for (const std::string& entry : split(visible, ',')) {
    const std::vector<Gpu> meant = meant_by(trim(entry), gpus);
    if (meant.empty()) break;  // It hides those after it, too.
    for (const Gpu& gpu : meant) {
      if (std::count(targets.begin(), targets.end(), gpu.target) == 0) targets.push_back(gpu.target);
    }
  }
  return targets;
}

}  // namespace opl::plugin::cuda
