#include "gpu/driver.h"

#include <span>

#include "common/host_kernel.h"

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
    if (!limits.clusters && has_clusters(launch)) {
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

}  // namespace

Driver::Driver(const Library& library, const CommonNames& names) {
  library.get(names[0], calls_.allocate);
  library.get(names[1], calls_.release);
  library.get(names[2], calls_.upload);
  library.get(names[3], calls_.download);
  library.get(names[4], calls_.fill);
  library.get(names[5], calls_.synchronize);
  library.get(names[6], calls_.exchange_capture_mode);
}

Kernel* Driver::load(const OplCode& code) const {
  // The symbol and, if oploader compiled it, the toolkit's version.
  const Strings metadata = split(code.metadata, '\n');
  if (metadata.size() > 1) check_toolkit(static_cast<int>(parse_integer(metadata[1]).value_or(0)));
  if (std::string_view(code.kind) == "host") {
    check_host_library({code.bytes, code.byte_count});
    return new HostKernel(*this, code);
  }
  return new DeviceKernel(*this, code.device, load_function(code, metadata.at(0)));
}

void Driver::memory(OplMemoryOp op, void* stream, void*& to, const void* from, size_t bytes) const {
  switch (op) {
    case OPL_MEMORY_ALLOCATE:
      return check(calls_.allocate(&to, bytes), "allocating device memory");
    case OPL_MEMORY_FREE:
      return check(calls_.release(to), "freeing device memory");
    case OPL_MEMORY_UPLOAD:
      check(calls_.upload(to, from, bytes), "copying to the device");
      // From pageable memory it returns once the bytes are staged, and the rest runs on the default stream.
      return sync(nullptr);
    case OPL_MEMORY_DOWNLOAD:
      return check(calls_.download(to, from, bytes), "copying from the device");
    case OPL_MEMORY_ZERO:
      return check(calls_.fill(to, 0, bytes, stream), "zeroing device memory");
  }
}

}  // namespace opl::plugin::gpu
