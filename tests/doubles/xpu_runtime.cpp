// Stands in for XRE's libxpurt: version 4 or, if XRE_5 is defined, version 5, which negates its errors. Devices are
// model numbers. A raw image is the text "<path of a library> <name of a KernelRecord in it>".
#include <dlfcn.h>
#include <ucontext.h>

#include <optional>

#include "include/stand_in_kernel.h"
#include "queues.h"

using namespace stand_in;

namespace {

#ifdef XRE_5
constexpr int kSign = -1;
#else
constexpr int kSign = 1;
#endif
constexpr int kBadDevice = 701 * kSign;
constexpr int kNone = 703 * kSign;
constexpr int kBadParam = 707 * kSign;
constexpr int kAbnormal = 713 * kSign;
constexpr int kFault = 714 * kSign;

struct Descriptor {
  uint16_t type, place;
  const char* code;
  uint32_t bytes, start, param_words;
  uint64_t hash;
  const char* name;
  void* state;
  uint64_t printf_offset;
};

struct Configuration {
  int clusters, cores;
  void* stream;
  std::string arguments = std::string(1024, '\xFF');
};

struct Core {
  ucontext_t context;
  std::vector<std::function<void()>> copies;
  bool finished;
  alignas(16) char stack[64 << 10];
};

thread_local int current = 0;
thread_local std::optional<Configuration> configuration;
std::atomic<bool> faulted{false};

// The kernel that is running. The machine's lock lets only one.
struct {
  const KernelRecord* record;
  const Configuration* launch;
  int cluster, core;
  const char* fault;
  ucontext_t scheduler;
  Core cores[64];
} running;

void run_core() {
  running.record->run(running.launch->arguments.data());
  if (!running.cores[running.core].copies.empty()) running.fault = "a-copy-has-no-mfence";
  running.cores[running.core].finished = true;
}

void run(const KernelRecord* record, const Configuration& launch) {
  const int model = std::stoi(devices()[current]);
  if (std::string(record->architecture) != (model < 300 ? "xpu2" : "xpu3")) throw "the-code-is-for-another-chip";
  running.record = record;
  running.launch = &launch;
  for (running.cluster = 0; running.cluster < launch.clusters; ++running.cluster) {
    for (Core* core = running.cores; core != running.cores + launch.cores; ++core) {
      getcontext(&core->context);
      core->context.uc_stack = {core->stack, 0, sizeof core->stack};
      core->context.uc_link = &running.scheduler;
      core->finished = false;
      makecontext(&core->context, run_core, 0);
    }
    while (!running.cores[0].finished) {
      for (running.core = 0; running.core < launch.cores; ++running.core)
        swapcontext(&running.scheduler, &running.cores[running.core].context);
    }
  }
  if (running.fault) throw std::exchange(running.fault, nullptr);
}

void copy_later(const void* from, void* to, int bytes, const void* global) {
  if (!machine().holds(current, global, bytes)) {
    running.fault = "a-copy-leaves-device-memory";
    return;
  }
  running.cores[running.core].copies.emplace_back([=] { std::memcpy(to, from, bytes); });
}

// By hash alone, so that a collision runs the wrong kernel.
const KernelRecord* cached_code(const Descriptor& descriptor) {
  static std::mutex mutex;
  static std::map<uint64_t, const KernelRecord*> cache;
  const std::lock_guard lock(mutex);
  const KernelRecord*& record = cache[descriptor.hash];
  if (record) return record;
  if (descriptor.bytes == 0) return record = reinterpret_cast<const KernelRecord*>(descriptor.code);
  std::string path;
  std::string name;
  std::istringstream(std::string(descriptor.code, descriptor.bytes)) >> path >> name;
  void* library = dlopen(path.c_str(), RTLD_NOW);
  return record = static_cast<const KernelRecord*>(library ? dlsym(library, name.c_str()) : nullptr);
}

}  // namespace

#define MAY_FAIL() \
  if (const int code = injected(__func__)) return code * kSign

extern "C" {

int xpu_device_count(int* count) {
  return devices().empty() ? kNone : (*count = static_cast<int>(devices().size()), 0);
}
int xpu_set_device(int device) { return is_device(device) ? (current = device, 0) : kBadDevice; }
int xpu_current_device(int* device) { return *device = current + (variable("DOUBLE_SIMULATOR").empty() ? 0 : 64), 0; }
int xpu_get_runtime_version(uint32_t* major, uint32_t* minor) { return *major = kSign < 0 ? 5 : 4, *minor = 0, 0; }
int xpu_get_driver_version(uint32_t* major, uint32_t* minor) { return xpu_get_runtime_version(major, minor); }

int xpu_device_list(int* ids) {
  for (int id = 0; is_device(id); ++id) ids[id] = id + (variable("DOUBLE_ODD_IDS").empty() ? 0 : 4);
  return 0;
}

int xpu_device_get_attr(uint64_t* value, int attribute, int device) {
  if (!is_device(device)) return kBadDevice;
  *value = attribute == 4 ? std::stoul(devices()[device]) : attribute == 5 ? uint64_t{32} << 30 : 3;
  return attribute == 4 || attribute == 5 || attribute == 7 ? 0 : kBadParam;
}

int xpu_malloc(void** address, uint64_t bytes, int kind) {
  MAY_FAIL();
  return bytes == 0 || kind != 0 ? kBadParam : (*address = machine().allocate(current, bytes), 0);
}

int xpu_free(void* address) {
  return machine().holds(current, address, 1) && machine().release(address) ? 0 : kBadParam;
}

// It does not wait for any stream.
int xpu_memcpy(void* to, const void* from, uint64_t bytes, int kind) {
  return kind < 2 && machine().holds(current, kind == 1 ? to : from, bytes) ? copy(to, from, bytes) : kBadParam;
}

int xpu_wait(void* stream) {
  if (!is_stream_of(stream, current)) return kBadDevice;
  if (faulted) return kAbnormal;
  return machine().drain(current, stream) ? 0 : (faulted = true, kFault);
}

int xpu_launch_config(int clusters, int cores, void* stream) {
  return clusters < 1 || cores < 1 || cores > 64 ? kBadParam : (configuration = {clusters, cores, stream}, 0);
}

int xpu_launch_argument_set(const void* value, size_t bytes, size_t offset) {
  if (!configuration || offset % 4 != 0) return kBadParam;
  std::memset(&configuration->arguments[offset], 0, 4);
  return copy(&configuration->arguments[offset], value, bytes);
}

int xpu_launch_async(Descriptor* descriptor) {
  const std::optional<Configuration> launch = std::exchange(configuration, std::nullopt);
  MAY_FAIL();
  const KernelRecord* record = cached_code(*descriptor);
  if (!launch || !record || descriptor->place != 0) return kBadParam;
  if (!is_stream_of(launch->stream, current)) return kBadDevice;
  note("launch", descriptor->name ? descriptor->name : "compiled", "device", current, "stream", number(launch->stream),
       "clusters", launch->clusters, "cores", launch->cores, "type", descriptor->type);
  descriptor->state = &running;
  return machine().queue(current, launch->stream, [=] { run(record, *launch); }), 0;
}

#ifdef XRE_5
int xpu_memcpy_async(void* to, const void* from, uint64_t bytes, int kind, void* stream) {
  if (!is_stream_of(stream, current)) return kBadDevice;
  if (kind != 1 || !machine().holds(current, to, bytes)) return kBadParam;
  return machine().queue(current, stream, [=] { copy(to, from, bytes); }), 0;
}
#else
int xpu_create_cl_func(Descriptor** made, const char* code, uint32_t bytes, uint32_t start, uint32_t words,
                       uint64_t hash, const char* name, bool on_device) {
  note("create", name);
  return *made = new Descriptor{0, on_device, code, bytes, start, words, hash, name, nullptr, 0}, 0;
}

int xpu_create_sd_func(Descriptor** made, const char* code, uint32_t bytes, uint32_t start, uint32_t words,
                       uint64_t hash, const char* name, bool on_device) {
  xpu_create_cl_func(made, code, bytes, start, words, hash, name, on_device);
  return (*made)->type = 1, 0;
}
#endif

// What the stand-in for xtdk.h declares.
int core_id() { return running.core; }
int core_num() { return running.launch->cores; }
int cluster_id() { return running.cluster; }
int cluster_num() { return running.launch->clusters; }
void sync_cluster() { swapcontext(&running.cores[running.core].context, &running.scheduler); }
void GM2LM_ASYNC(const void* from, void* to, int bytes) { copy_later(from, to, bytes, from); }
void LM2GM_ASYNC(const void* from, void* to, int bytes) { copy_later(from, to, bytes, to); }

void mfence() {
  for (const auto& pending : std::exchange(running.cores[running.core].copies, {})) pending();
}
}
