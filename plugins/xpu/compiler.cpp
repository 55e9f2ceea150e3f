#include "xpu/compiler.h"

#include <cstdlib>

#include "common/host_compiler.h"
#include "common/source.h"
#include "support/elf.h"
#include "support/process.h"
#include "xpu/sdk.h"
#include "xpu/targets.h"

namespace opl::plugin::xpu {
namespace {

#ifdef __aarch64__
constexpr const char* kHost = "--target=aarch64-linux-gnu";
#else
constexpr const char* kHost = "--target=x86_64-linux-gnu";
#endif

// The compiler puts a kernel's pointers in address space 1 by itself.
constexpr std::string_view kGlobalPointers = R"(#ifdef __clang__
template <class T> struct opl::Param<__attribute__((address_space(1))) T*> : opl::Param<T*> {};
template <class T> struct opl::Param<const __attribute__((address_space(1))) T*> : opl::Param<const T*> {};
#endif
)";

// <<<>>> keeps its errors where nothing can read them. So the linker sends the calls that it stands for through these.
constexpr std::string_view kLaunchErrors = R"(static thread_local int opl_failure;
static int opl_noted(int code) { return opl_failure = opl_failure != 0 ? opl_failure : code, code; }
extern "C" {
int __real_xpu_launch_config(int, int, void*);
int __real_xpu_launch_argument_set(const void*, size_t, size_t);
int __real_xpu_launch_async(void*);
int __wrap_xpu_launch_config(int a, int b, void* c) { return opl_noted(__real_xpu_launch_config(a, b, c)); }
int __wrap_xpu_launch_argument_set(const void* a, size_t b, size_t c) {
  return opl_noted(__real_xpu_launch_argument_set(a, b, c));
}
int __wrap_xpu_launch_async(void* a) { return opl_noted(__real_xpu_launch_async(a)); }
__attribute__((visibility("default"))) int opl_launch_code() {
  const int code = opl_failure;
  return opl_failure = 0, code;
}
}
)";

std::string launcher(const std::string& entry) {
  return cat("template <class> struct opl_launcher;\n",
             "template <class... opl_params> struct opl_launcher<void (*)(opl_params...)> {\n",
             "  static void run(opl_params... opl_values, long long opl_clusters, long long opl_cores, XPUStream "
             "opl_stream) {\n",
             "    ", entry, "<<<int(opl_clusters), int(opl_cores), opl_stream>>>(opl_values...);\n  }\n};\n",
             "#define opl_launch &opl_launcher<decltype(&", entry, ")>::run\n");
}

fs::path root_of(const fs::path& compiler) { return compiler.parent_path().parent_path(); }

}  // namespace

Toolchain find_xtdk() {
  const fs::path runtime = find_runtime();
  const fs::path compiler = find_compiler(runtime);
  const fs::path headers = find_runtime_headers(runtime);
  const fs::path linker = find_program("c++");
  if (linker.empty()) fail(OPL_NOT_AVAILABLE, "XTDK's objects are linked with c++, which is not on PATH; install g++");
  Toolchain toolchain{compiler,
                      {file_identity(compiler), file_identity(runtime)},
                      {compiler, runtime, headers, linker},
                      question_for_script(compiler)};
  // The driver may stay the same while the libraries that hold the compiler change.
  for (const std::string& name : list_folder(root_of(compiler) / "shlib")) {
    if (const fs::path library = root_of(compiler) / "shlib" / name; is_file(library))
      toolchain.identity.push_back(file_identity(library));
  }
  return toolchain;
}

Built compile_with_xtdk(const Build& build) {
  refuse_target_flags(build, {"--xpu-arch", "-mcpu", "--target"});
  const fs::path root = root_of(build.locator[0]);
  const std::string inherited = environment("LD_LIBRARY_PATH");
  ::setenv("LD_LIBRARY_PATH", cat(root / "shlib", ':', root / "lib", inherited.empty() ? "" : ":", inherited).c_str(),
           1);
  const int number = generation_named(build.target).number;
  HostCompiler compiler{
      {build.locator[0], "-x", "xpu"},
      ".xpu",
      cat("#ifndef __XPU", number, "__\n#define __XPU", number, "__ 1\n#endif\n",
          "#include <xpu/runtime.h>\n#include <xpu/kernel/xtdk.h>\n",
          "#define OPL_COMPILER \"XTDK \" __VERSION__\n#define OPL_DEVICE __device__\n",
          type_prelude("long long", {}, build, /*all_own_types=*/false), kGlobalPointers),
      std::string(kLaunchErrors),
      {"--xpu-arch=" + build.target, "-std=c++17", "-O2", "-fno-builtin", "-fPIC", kHost, "-I" + build.locator[2],
       cat("-I", root / "include")},
      {build.locator[1], "-Wl,--wrap=xpu_launch_config,--wrap=xpu_launch_argument_set,--wrap=xpu_launch_async"},
      {root, build.locator[2]}};
  compiler.linker = {build.locator[3]};
  if (build.kind != "host") compiler.launcher = launcher(build.entry);
  return compile_host_library(compiler, build);
}

}  // namespace opl::plugin::xpu
