#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <thread>

#include "common/host_compiler.h"
#include "common/source.h"
#include "cpu/targets.h"
#include "cpu/team.h"
#include "support/process.h"

namespace opl::plugin::cpu {
namespace {

enum LaunchKey { kCost };

class CpuKernel final : public Kernel {
 public:
  explicit CpuKernel(const OplCode& code) : code_(code) {}

  void launch(OplLaunch& launch) const override {
    const OplSettingValue& cost = launch.settings[kCost];
    launch.result = run_split(code_, launch, cost.count != 0 ? cost.values[0] : launch.bytes);
  }

 private:
  HostLibrary code_;
};

Strings find_compiler(const Level& level) {
  if (const std::string chosen = setting("cxx"); !chosen.empty()) return find_command(chosen, "OPLOADER_CXX");
  const bool native = level.architecture == this_machine().architecture;
  if (const std::string chosen = environment("CXX"); native && !chosen.empty()) return find_command(chosen, "CXX");
  const Strings names = native ? Strings{"c++", "g++", "clang++"} : Strings{cat(level.architecture, "-linux-gnu-g++")};
  for (const std::string& name : names) {
    if (const fs::path program = find_program(name); !program.empty()) return {program};
  }
  fail(OPL_NOT_AVAILABLE, "no C++ compiler: there is no ", join(names, " or "), " on PATH ('", environment("PATH"),
       "'); install one, or set OPLOADER_CXX");
}

class CpuBackend final : public Backend {
 public:
  void configure() override { read_thread_setting(); }

  Claim claim(int32_t device_type) override {
    constexpr int32_t kCudaPinned = 3;
    constexpr int32_t kRocmPinned = 11;
    const bool host = device_type == OPL_DEVICE_CPU || device_type == kCudaPinned || device_type == kRocmPinned;
    return host ? Claim{OPL_CLAIM_YES, ""} : Claim{OPL_CLAIM_NO, "they are not in host memory"};
  }

  Strings survey() override { return {std::string(this_machine().name)}; }
  DeviceCount devices() override { return {1, 0}; }

  // `units` is the hardware's, not the team's, so that no variant or result depends on a thread setting.
  TargetInfo device(int /*ordinal*/) override {
    read_thread_setting();
    const auto cpus = static_cast<int64_t>(std::max(1U, std::thread::hardware_concurrency()));
    return {std::string(this_machine().name), {cpus, 1, 0}, cat(this_machine().architecture, " CPU")};
  }

  TargetInfo target(const std::string& text) override {
    const std::string name = replace_all(text, "_", "-");
    if (!find_level(name)) fail(OPL_ARGUMENT_ERROR, "'", text, "' is not a cpu target", suggest(name, level_names()));
    return {name, {0, 1, 0}};
  }

  int rank(std::string_view built, std::string_view device) override { return cpu::rank(built, device); }

  Toolchain toolchain(const std::string& /*kind*/, const std::string& target) override {
    const Level* level = find_level(target);
    const Strings command = find_compiler(level ? *level : this_machine());
    return {join(command, " "), command_identity(command), command, question_for_cxx(command)};
  }

  Built compile(const Build& build) override {
    const Level& level = *find_level(build.target);
    check_flags(build.flags, level);
    check_flags(build.locator, level);
    HostCompiler compiler{build.locator, ".cpp", "", "", level_flags(level), {"-Wl,--as-needed"}, {}};
    compiler.prelude = cat("#ifndef __", level.architecture, "__\n#error \"this compiler does not build for ",
                           level.architecture, "\"\n#endif\n",
                           "#ifdef __clang__\n#define OPL_COMPILER \"clang \" __clang_version__\n#else\n#define "
                           "OPL_COMPILER \"g++ \" __VERSION__\n#endif\n",
                           type_prelude("long", {}, build, /*all_own_types=*/true));
    compiler.compile_flags.insert(compiler.compile_flags.end(),
                                  {"-std=c++17", "-O3", "-fPIC", "-fvisibility=hidden", "-fno-math-errno", "-pipe",
                                   "-frandom-seed=" + build.key, cat("-ffile-prefix-map=", fs::current_path(), "=.")});
    return compile_host_library(compiler, build);
  }

  Kernel* load(const OplCode& code) override { return new CpuKernel(code); }

  void memory(OplMemoryOp op, int /*device*/, void* /*stream*/, void*& to, const void* from, size_t bytes) override {
    constexpr size_t kAlignment = 4096;
    switch (op) {
      case OPL_MEMORY_ALLOCATE:
        if (posix_memalign(&to, kAlignment, bytes) != 0) fail(OPL_DEVICE_ERROR, "out of memory for ", bytes, " bytes");
        break;
      case OPL_MEMORY_FREE:
        std::free(to);
        break;
      case OPL_MEMORY_ZERO:
        std::memset(to, 0, bytes);
        break;
      default:
        std::memcpy(to, from, bytes);
    }
  }

  void sync(int /*device*/, void* /*stream*/) override {}
};

constexpr OplKind kKinds[] = {{"kernel", OPL_KIND_SPLIT}, {"host", OPL_KIND_SPLIT}, {}};
constexpr OplSetting kLaunchKeys[] = {{"cost", nullptr}, {}};
constexpr const char* kSettingNames[] = {"cxx", "num_threads", nullptr};

}  // namespace
}  // namespace opl::plugin::cpu

const OplPlugin* oploader_plugin() {
  using namespace opl::plugin::cpu;
  OplPlugin description{};
  description.recipe_version = 1;
  description.name = "cpu";
  description.evidence = "hardware (x86-64)";
  description.flags = OPL_PLUGIN_HOST_MEMORY;
  description.device_type = OPL_DEVICE_CPU;
  description.kinds = kKinds;
  description.settings = kLaunchKeys;
  description.options = kSettingNames;
  description.probes = opl::plugin::kProbes;
  static const OplPlugin* const table = opl::plugin::export_backend(description, new CpuBackend);
  return table;
}
