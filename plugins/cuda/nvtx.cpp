#include "cuda/nvtx.h"

#include "common/search.h"
#include "support/library.h"

namespace opl::plugin::cuda {
namespace {

struct Nvtx {
  int (*push)(const char* name) = nullptr;
  int (*pop)() = nullptr;
};

// The library has the first name from CUDA 12.9 on.
Nvtx open_nvtx() {
  for (const char* name : {"libnvtx3interop", "libnvToolsExt"}) {
    const LibrarySearch search{name,
                               {"nvidia/cu*/lib", "nvidia/nvtx/lib"},
                               {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"},
                               {"/usr/local/cuda*", "/opt/cuda"}};
    for (const fs::path& path : search.candidates()) {
      const Library library(path);
      Nvtx nvtx;
      library.get("nvtxRangePushA", nvtx.push);
      library.get("nvtxRangePop", nvtx.pop);
      return nvtx;
    }
  }
  fail(OPL_NOT_AVAILABLE, "there is no libnvtx3interop or libnvToolsExt; `pip install nvidia-nvtx` adds one");
}

class NamedKernel final : public Kernel {
 public:
  NamedKernel(const Kernel& kernel, std::string name) : kernel_(kernel), name_(std::move(name)), nvtx_(open_nvtx()) {}

  void launch(OplLaunch& launch) const override {
    struct Range {
      const Nvtx& nvtx;
      ~Range() { nvtx.pop(); }
    };
    nvtx_.push(name_.c_str());
    const Range range{nvtx_};
    kernel_.launch(launch);
  }

 private:
  const Kernel& kernel_;
  std::string name_;
  Nvtx nvtx_;
};

}  // namespace

// A profiler attaches by naming its library in this variable before the program starts.
Kernel* named_for_profilers(Kernel* kernel, const std::string& name) {
  if (environment("NVTX_INJECTION64_PATH").empty()) return kernel;
  try {
    return new NamedKernel(*kernel, name);
  } catch (const Error& error) {
    log(OPL_LOG_WARNING, cat(name, " will not show in the profiler by name: ", error.what()));
    return kernel;
  }
}

}  // namespace opl::plugin::cuda
