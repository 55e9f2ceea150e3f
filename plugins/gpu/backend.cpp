#include "gpu/backend.h"

#include <span>

#include "common/host_library.h"

namespace opl::plugin::gpu {
namespace {

std::string triple(const int64_t* sizes) { return join(std::span(sizes, 3), " x "); }

class DeviceKernel final : public Kernel {
 public:
  DeviceKernel(const Driver& driver, int ordinal, Function function)
      : driver_(driver), ordinal_(ordinal), function_(function) {}

  void launch(OplLaunch& launch) const override {
    check_geometry(launch);
    const OnDevice on_device(driver_, ordinal_);
    driver_.launch(function_, launch);
  }

 private:
  // Drivers say only "invalid value" for each of these, and would take a size of 2^32 + 1 for 1.
  void check_geometry(const OplLaunch& launch) const {
    const Limits& limits = function_.limits;
    int64_t threads = 1;
    for (int k = 0; k < 3; ++k) {
      threads *= std::min(launch.block[k], limits.block_threads + 1);
      if (launch.grid[k] <= limits.grid[k]) continue;
      fail(OPL_ARGUMENT_ERROR, "the grid is ", triple(launch.grid), " blocks, but the device takes at most ",
           triple(limits.grid), "; pass a smaller batch");
    }
    if (threads == 0 || threads > limits.block_threads) {
      fail(OPL_DEVICE_ERROR, "the block is ", triple(launch.block), " threads, but this kernel can have 1 to ",
           limits.block_threads, " on this device; change `block` in the manifest, or the kernel's __launch_bounds__");
    }
    if (!limits.clusters_and_pdl && has_clusters(launch)) {
      fail(OPL_DEVICE_ERROR, "this device has no thread block clusters; limit the impl with targets");
    }
    if (launch.shared > limits.dynamic_shared) {
      fail(OPL_DEVICE_ERROR, "the kernel asks for ", launch.shared,
           " bytes of shared memory, but this device leaves it ", limits.dynamic_shared,
           "; make `shared` or `when` depend on device.shared");
    }
  }

  const Driver& driver_;
  int ordinal_;
  Function function_;
};

class HostKernel final : public Kernel {
 public:
  HostKernel(const Driver& driver, const OplCode& code) : driver_(driver), ordinal_(code.device), code_(code) {
    code_.library().get("opl_launch_error", launch_error_);
  }

  // The vendor's runtime loads each kernel when it is first launched, which may be during a capture.
  void launch(OplLaunch& launch) const override {
    const OnDevice on_device(driver_, ordinal_);
    const RelaxedCapture relaxed(driver_);
    launch.result = code_.call(launch.values);
    if (const char* error = launch_error_(); error && launch.result >= 0)
      fail(OPL_DEVICE_ERROR, "the host function's launch failed: ", error);
  }

 private:
  const Driver& driver_;
  int ordinal_;
  HostLibrary code_;
  const char* (*launch_error_)() = nullptr;
};

}  // namespace

// No lock, since one could be held across a fork. A thread that loses the race drops its copy of the same table.
const Driver& GpuBackend::driver() {
  const Driver* known = driver_.load(std::memory_order_acquire);
  if (!known) {
    std::unique_ptr<Driver> started = start_driver();
    if (driver_.compare_exchange_strong(known, started.get())) known = started.release();
  }
  known->check_process();
  return *known;
}

Strings GpuBackend::targets_from_driver() {
  Strings targets;
  for (int ordinal = 0, count = devices().count; ordinal < count; ++ordinal) {
    const TargetInfo info = device(ordinal);
    targets.push_back(info.build.empty() ? info.target : info.build);
  }
  return targets;
}

TargetInfo GpuBackend::device(int ordinal) {
  const int count = devices().count;
  if (ordinal < 0 || ordinal >= count)
    fail(OPL_ARGUMENT_ERROR, "there is no device ", ordinal, ": the driver shows ", count);
  return driver().device(ordinal);
}

Kernel* GpuBackend::load(const OplCode& code) {
  // The symbol and, if oploader compiled it, the toolkit's version.
  const Strings metadata = split(code.metadata, '\n');
  if (metadata.empty()) fail(OPL_MANIFEST_ERROR, "the entry is empty");
  if (metadata.size() > 1) driver().check_toolkit(static_cast<int>(parse_integer(metadata[1]).value_or(0)));
  const RelaxedCapture relaxed(driver());
  const OnDevice on_device(driver(), code.device);
  if (std::string_view(code.kind) == "host") return new HostKernel(driver(), code);
  return new DeviceKernel(driver(), code.device, driver().load(code, metadata[0]));
}

void GpuBackend::memory(OplMemoryOp op, int device, void* stream, void*& to, const void* from, size_t bytes) {
  const Driver& gpu = driver();
  const OnDevice on_device(gpu, device);
  switch (op) {
    case OPL_MEMORY_ALLOCATE:
      return gpu.check(gpu.calls().allocate(&to, bytes), "allocating device memory");
    case OPL_MEMORY_FREE:
      return gpu.check(gpu.calls().release(to), "freeing device memory");
    case OPL_MEMORY_UPLOAD:
      return gpu.check(gpu.calls().upload(to, from, bytes), "copying to the device");
    case OPL_MEMORY_DOWNLOAD:
      return gpu.check(gpu.calls().download(to, from, bytes), "copying from the device");
    case OPL_MEMORY_ZERO:
      return gpu.check(gpu.calls().fill(to, 0, bytes, stream), "zeroing device memory");
  }
}

void GpuBackend::sync(int device, void* stream) {
  const OnDevice on_device(driver(), device);
  driver().check(driver().calls().synchronize(stream), "waiting for the stream");
}

}  // namespace opl::plugin::gpu
