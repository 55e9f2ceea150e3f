#include "rocm/compilers.h"

#include <cstdlib>

#include "common/host_compiler.h"
#include "common/source.h"
#include "gpu/rtc.h"
#include "rocm/driver.h"
#include "rocm/targets.h"
#include "support/elf.h"

namespace opl::plugin::rocm {
namespace {

void check_flags(const Build& build) {
  refuse_target_flags(build, {"--offload-arch", "--gpu-architecture", "--amdgpu-target", "-mcpu", "-mwavefrontsize"});
}

Strings target_flags(const Build& build) {
  Strings flags{"--offload-arch=" + build.target, "-cuid=" + build.key};
  if (TargetId::parse(build.target)->is_generic()) flags.emplace_back("-mcode-object-version=6");
  return flags;
}

std::string wave_macro(const Build& build) {
  return cat("#define OPL_WARP_SIZE ", TargetId::parse(build.target)->wave_size(), '\n');
}

// The library that holds the compiler itself.
fs::path comgr_beside(const fs::path& hiprtc) {
  const Strings names = list_folder(hiprtc.parent_path(), "libamd_comgr.so");
  return names.empty() ? "" : hiprtc.parent_path() / names.front();
}

// hipRTC crashes on a target that it does not know.
void check_known(const fs::path& comgr, const Build& build) {
  int (*get_metadata)(const char*, uint64_t*) = nullptr;
  Library(comgr).get("amd_comgr_get_isa_metadata", get_metadata);
  uint64_t handle = 0;
  if (get_metadata(("amdgcn-amd-amdhsa--" + build.target).c_str(), &handle) == 0) return;
  fail(OPL_NOT_AVAILABLE, build.locator[0], " does not know ", build.target,
       "; check its spelling and features, or install a newer ROCm");
}

// Clang can take unannotated functions for device code, but then rejects explicit instantiations of kernels. A source
// that has those is compiled as hipcc would.
Built compile_with_implicit_device(const gpu::RuntimeCompiler& plain, const Build& build) {
  gpu::RuntimeCompiler forced = plain;
  forced.before += "#pragma clang force_cuda_host_device begin\n";
  forced.after = "#pragma clang force_cuda_host_device end\n";
  try {
    return gpu::compile_at_run_time(forced, build);
  } catch (const Error& error) {
    if (std::string_view(error.what()).find("'global' and 'device' attributes") == std::string_view::npos) throw;
  }
  return gpu::compile_at_run_time(plain, build);
}

}  // namespace

Toolchain find_hiprtc() {
  const LibrarySearch search = search_for("libhiprtc");
  std::vector<fs::path> found = search.chosen_or_candidates("hiprtc");
  // The one that came with the runtime in use, even if nothing has loaded it yet.
  for (const fs::path& runtime :
       setting("hiprtc").empty() ? loaded_libraries("libamdhip64") : std::vector<fs::path>{}) {
    const Strings names = list_folder(runtime.parent_path(), "libhiprtc.so");
    if (!names.empty()) found.insert(found.begin(), fs::canonical(runtime.parent_path() / names.front()));
  }
  if (found.empty())
    fail(OPL_NOT_AVAILABLE, "no hipRTC in ", search.places(), "; install ROCm 5.3 or later, or set ROCM_PATH");
  const fs::path& library = found.front();
  Toolchain toolchain{library, {file_identity(library), gpu::standard_headers_identity()}, {library}};
  if (const fs::path comgr = comgr_beside(library); !comgr.empty()) toolchain.identity.push_back(file_identity(comgr));
  if (const fs::path headers = library.parent_path().parent_path() / "include";
      is_folder(headers / "hip") && headers != "/usr/include") {
    toolchain.locator.push_back(headers);
    toolchain.identity.push_back(try_read_file(headers / "hip/hip_version.h").value_or(""));
  }
  return toolchain;
}

Built compile_with_hiprtc(const Build& build) {
  check_flags(build);
  ::setenv("AMD_COMGR_CACHE", "0", 1);
  const Library library(build.locator[0]);
  if (const fs::path comgr = comgr_beside(build.locator[0]); !comgr.empty()) check_known(comgr, build);
  gpu::RuntimeCompiler compiler{library,
                                "hiprtc",
                                "Code",
                                "",
                                "",
                                target_flags(build),
                                {build.locator.begin() + 1, build.locator.end()},
                                {"hip/hip_runtime.h", "hip/hip_runtime_api.h", "hip/hip_fp16.h", "hip/hip_bfloat16.h"},
                                "HIP_VERSION_MAJOR, HIP_VERSION_MINOR, HIP_VERSION_PATCH"};
  compiler.before = cat(
      "#define OPL_DEVICE __device__\n", wave_macro(build),
      type_prelude("long long", {{"f16", "__half", ""}, {"bf16", "hip_bfloat16", ""}}, build, /*all_own_types=*/false));
  for (const char* header : {"hip_bf16.h", "hip_fp8.h", "hip_cooperative_groups.h"}) {
    compiler.hints.push_back({header, cat("This hipRTC may be unable to compile ", header,
                                          ". Use the types that the manifest's dtypes give, or `kind: host`.")});
  }
  compiler.options.insert(compiler.options.end(), {"-O3", "-nostdlibinc", "-DHIP_ENABLE_WARP_SYNC_BUILTINS"});
  Built built = compile_with_implicit_device(compiler, build);
  built.version = "hipRTC " + built.version;
  return built;
}

Toolchain find_hipcc() {
  const Strings command = find_tool("hipcc", search_for(""));
  const fs::path root = toolkit_of(command, "hipcc");
  // hipcc is only a driver, which may stay the same while the compiler behind it changes.
  Strings identity = command_identity(command);
  if (const fs::path clang = root / "llvm/bin/clang++"; is_file(clang)) identity.push_back(file_identity(clang));
  identity.push_back(try_read_file(root / "include/hip/hip_version.h").value_or(""));
  return {command[0], identity, command, question_for_script(command[0])};
}

Built compile_with_hipcc(const Build& build) {
  check_flags(build);
  const fs::path root = toolkit_of(build.locator, "hipcc");
  HostCompiler compiler{build.locator,
                        ".hip",
                        "",
                        gpu::launch_error_function("hip"),
                        target_flags(build),
                        {"--offload-arch=" + build.target},
                        {root}};
  compiler.compile_flags.insert(compiler.compile_flags.end(), {"-std=c++17", "-O3", "-fPIC", "-fvisibility=hidden"});
  compiler.prelude =
      cat("#include <hip/hip_runtime.h>\n#define OPL_COMPILER \"hipcc, clang \" __clang_version__\n#define OPL_DEVICE "
          "__host__ __device__\n",
          wave_macro(build),
          type_prelude("long", {{"f16", "__half", "hip/hip_fp16.h"}, {"bf16", "hip_bfloat16", "hip/hip_bfloat16.h"}},
                       build, /*all_own_types=*/false));
  return compile_host_library(compiler, build);
}

}  // namespace opl::plugin::rocm
