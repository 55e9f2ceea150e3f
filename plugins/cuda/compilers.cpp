#include "cuda/compilers.h"

#include <algorithm>

#include "common/host_compiler.h"
#include "common/search.h"
#include "common/source.h"
#include "cuda/driver.h"
#include "cuda/targets.h"
#include "gpu/rtc.h"
#include "support/elf.h"
#include "support/hash.h"
#include "support/process.h"

namespace opl::plugin::cuda {
namespace {

LibrarySearch nvrtc_search() {
  return {"libnvrtc",
          {"nvidia/cu1*/lib", "nvidia/cuda_nvrtc/lib", "torch/lib"},
          {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"},
          {"/usr/local/cuda", "/usr/local/cuda-*", "/opt/cuda"}};
}

std::string prelude(std::string_view int64, const Build& build) {
  return "#define OPL_WARP_SIZE 32\n" + type_prelude(int64,
                                                     {{"f16", "__half", "cuda_fp16.h"},
                                                      {"bf16", "__nv_bfloat16", "cuda_bf16.h"},
                                                      {"f8e4m3", "__nv_fp8_e4m3", "cuda_fp8.h"},
                                                      {"f8e5m2", "__nv_fp8_e5m2", "cuda_fp8.h"}},
                                                     build, /*all_own_types=*/false);
}

void check_flags(const Build& build) {
  refuse_target_flags(build, {"-arch", "--gpu-architecture", "-gencode", "--generate-code", "-code", "--gpu-code"});
}

// From the file's name, since opening the library takes longer than a cache hit should. 0 if it does not say.
int major_version(const fs::path& library) {
  const std::string name = library.filename();
  const Strings parts = split(name.substr(std::min(name.find(".so") + 3, name.size())), '.');
  return parts.empty() ? 0 : static_cast<int>(parse_integer(parts[0]).value_or(0));
}

// The runtime's headers, CCCL and the compiler's own, which WMMA needs: those that came with the library, else those of
// a toolkit of the same major version.
void add_headers(const fs::path& library, Toolchain& toolchain) {
  const fs::path root = library.parent_path().parent_path();
  std::vector<fs::path> folders{root / "include",
                                root.parent_path() / "cuda_runtime/include",
                                root.parent_path() / "cuda_cccl/include",
                                root.parent_path() / "cuda_nvcc/include",
                                root / "targets/x86_64-linux/include",
                                root / "targets/sbsa-linux/include"};
  for (const fs::path& toolkit : nvrtc_search().toolkit_roots()) {
    if (!list_folder(toolkit / "lib64", cat("libnvrtc.so.", major_version(library))).empty())
      folders.push_back(toolkit / "include");
  }
  if (library.native().starts_with("/usr/lib")) folders.emplace_back("/usr/include");
  const auto add_first_with = [&](const std::initializer_list<const char*> inner, const char* header) {
    for (const fs::path& folder : folders) {
      for (const char* name : inner) {
        const std::optional<std::string> text = try_read_file(folder / name / header);
        if (!text) continue;
        const std::string found = (folder / name / "").lexically_normal();
        if (std::count(toolchain.locator.begin(), toolchain.locator.end(), found) == 0)
          toolchain.locator.push_back(found);
        toolchain.identity.push_back(digest(*text));
        return;
      }
    }
  };
  add_first_with({""}, "cuda_fp16.h");
  add_first_with({"cccl", ""}, "cuda/std/version");
  add_first_with({""}, "crt/host_config.h");
}

std::vector<int> supported_archs(const Library& library) {
  int (*get_count)(int*) = nullptr;
  int (*get_archs)(int*) = nullptr;
  library.get("nvrtcGetNumSupportedArchs", get_count);
  library.get("nvrtcGetSupportedArchs", get_archs);
  int count = 0;
  get_count(&count);
  std::vector<int> archs(count);
  get_archs(archs.data());
  return archs;
}

// The target itself or, for a device newer than the compiler, the best that it runs.
Arch choose_arch(const Build& build, const std::vector<int>& supported, int version) {
  const Arch wanted = *Arch::parse(build.target);
  const bool knows_suffix = wanted.suffix == '\0' || version >= (wanted.suffix == 'a' ? 12000 : 12090);
  if (knows_suffix && std::count(supported.begin(), supported.end(), wanted.number) != 0) return wanted;
  std::optional<Arch> best;
  for (const int number : build.exact ? std::vector<int>{} : supported) {
    for (const Arch& arch : {Arch{number, version >= 12090 && number >= 100 ? 'f' : '\0'}, Arch{number, '\0', true}}) {
      if (rank(arch, wanted) > (best ? rank(*best, wanted) : 0)) best = arch;
    }
  }
  if (best) return *best;
  fail(OPL_NOT_AVAILABLE, build.locator[0], " does not know ", build.target, "; it builds for sm_",
       join(supported, ", sm_"), ". Install ", wanted.number < supported.front() ? "an older" : "a newer",
       " NVRTC, or point OPLOADER_NVRTC at one");
}

// NVIDIA's wheels have a suffix up to CUDA 12.
std::string wheel(const std::string& part, int major) {
  return cat("nvidia-cuda-", part, major < 13 ? cat("-cu", major) : "");
}

std::vector<gpu::Hint> hints_for_headers(int major) {
  const auto install = [&](const char* part) {
    return cat("`pip install ", wheel(part, major), "` adds that header.");
  };
  std::vector<gpu::Hint> hints{{"source file \"crt/", install(major < 13 ? "nvcc" : "crt")}};
  for (const char* start : {"cuda/", "cub/", "thrust/", "nv/"})
    hints.push_back({cat("source file \"", start), install("cccl")});
  for (const char* start : {"cuda_", "mma.h", "cooperative_groups"})
    hints.push_back({cat("source file \"", start), install("runtime")});
  return hints;
}

// The host compiler that nvcc's arguments name, or "".
std::string named_host_compiler(const Strings& words) {
  std::string named;
  for (size_t i = 0; i < words.size(); ++i) {
    for (const std::string option : {"-ccbin", "--compiler-bindir"}) {
      if (words[i] == option && i + 1 < words.size()) named = words[i + 1];
      if (words[i].starts_with(option + "=")) named = words[i].substr(option.size() + 1);
    }
  }
  return named;
}

// As nvcc would choose. A compile sees none of these variables, so the choice is added to its command.
fs::path choose_host_compiler(Strings& command) {
  std::string named = named_host_compiler(command);
  const bool is_in_command = !named.empty();
  for (const char* variable : {"NVCC_APPEND_FLAGS", "NVCC_PREPEND_FLAGS"}) {
    if (named.empty()) named = named_host_compiler(split(environment(variable), ' '));
  }
  if (named.empty()) named = environment("NVCC_CCBIN");
  if (named.empty()) return find_program("gcc");
  fs::path program = find_program(is_folder(named) ? named + "/gcc" : named);
  if (program.empty()) fail(OPL_NOT_AVAILABLE, "nvcc's host compiler is set to '", named, "', which is not a program");
  if (!is_in_command) command.push_back(cat("-ccbin=", program));
  return program;
}

}  // namespace

Toolchain find_nvrtc() {
  const LibrarySearch search = nvrtc_search();
  const std::vector<fs::path> found = search.chosen_or_candidates("nvrtc");
  const int driver_major = driver_version() / 1000;
  if (found.empty()) {
    const int major = driver_major == 12 ? 12 : 13;
    fail(OPL_NOT_AVAILABLE, "no NVRTC in ", search.places(), "; `pip install ", wheel("nvrtc", major), ' ',
         wheel("runtime", major), driver_major == 0 ? "` (for CUDA 12, add -cu12 to each)" : "`", ", or set CUDA_HOME");
  }
  const auto loadable = std::find_if(found.begin(), found.end(),
                                     [&](const fs::path& path) { return major_version(path) <= driver_major; });
  const fs::path& library = loadable == found.end() ? found.front() : *loadable;
  Toolchain toolchain{library, {file_identity(library), gpu::standard_headers_identity()}, {library}};
  add_headers(library, toolchain);
  return toolchain;
}

Built compile_with_nvrtc(const Build& build) {
  check_flags(build);
  const fs::path path = build.locator[0];
  const Library library(path);
  int (*get_version)(int*, int*) = nullptr;
  library.get("nvrtcVersion", get_version);
  int major = 0;
  int minor = 0;
  get_version(&major, &minor);
  const int version = 1000 * major + 10 * minor;
  // NVRTC opens its builtins by name and does not look beside itself.
  if (const fs::path builtins = path.parent_path() / cat("libnvrtc-builtins.so.", major, '.', minor); is_file(builtins))
    Library{builtins};

  const Arch arch = choose_arch(build, supported_archs(library), version);
  gpu::RuntimeCompiler compiler{library,
                                "nvrtc",
                                arch.ptx ? "PTX" : "CUBIN",
                                "#define OPL_COPY memcpy\n" + prelude("long long", build),
                                "",
                                {"-arch=" + arch.text(), "-default-device", "-diag-suppress=47"},
                                {build.locator.begin() + 1, build.locator.end()},
                                {"cuda_runtime.h", "cuda_runtime_api.h", "device_launch_parameters.h"},
                                "__CUDACC_VER_MAJOR__, __CUDACC_VER_MINOR__, __CUDACC_VER_BUILD__"};
  compiler.hints = hints_for_headers(major);
  // Its own cache starts the driver, and symbols in anonymous namespaces get random names.
  if (version >= 12090)
    compiler.options.insert(compiler.options.end(),
                            {"--no-cache", "--frandom-seed=" + cat(std::stoul(build.key.substr(0, 7), nullptr, 16))});
  Built built = gpu::compile_at_run_time(compiler, build);
  built.version = "NVRTC " + built.version;
  built.metadata += cat('\n', version);
  built.target = arch.text();
  return built;
}

Toolchain find_nvcc() {
  Strings command = find_tool("nvcc", nvrtc_search());
  const fs::path host_compiler = choose_host_compiler(command);
  Toolchain toolchain{command[0], command_identity(command), command, question_for_script(command[0])};
  if (host_compiler.empty()) return toolchain;
  toolchain.identity.push_back(file_identity(host_compiler));
  if (toolchain.question.empty()) toolchain.question = question_for_cxx({host_compiler});
  return toolchain;
}

Built compile_with_nvcc(const Build& build) {
  check_flags(build);
  const fs::path root = toolkit_of(build.locator, "nvcc");
  const Arch arch = *Arch::parse(build.target);
  const std::string gencode = cat("-gencode=arch=", Arch{arch.number, arch.suffix, true}.text(), ",code=", arch.text());
  HostCompiler compiler{
      build.locator,
      ".cu",
      "",
      "",
      {gencode, "-std=c++17", "-O3", "--expt-relaxed-constexpr", "-Xcompiler=-fPIC,-fvisibility=hidden"},
      {gencode, cat("-L", root / "lib64/stubs"), "-Xlinker", "--strip-all"},
      {root}};
  compiler.prelude = cat("#define OPL_TEXT(x) #x\n#define OPL_NUMBER(x) OPL_TEXT(x)\n",
                         "#define OPL_COMPILER \"nvcc \" OPL_NUMBER(__CUDACC_VER_MAJOR__) \".\" "
                         "OPL_NUMBER(__CUDACC_VER_MINOR__) \".\" OPL_NUMBER(__CUDACC_VER_BUILD__)\n",
                         "#define OPL_DEVICE __host__ __device__\n#define OPL_COPY memcpy\n", prelude("long", build));
  compiler.epilogue = gpu::launch_error_function("cuda");
  compiler.verbose_flag = "-Xcompiler=-v";
  Built built = compile_host_library(compiler, build);
  for (const char* part : {"bin/nvcc.profile", "bin/cudafe++", "bin/ptxas", "bin/fatbinary", "bin/nvlink",
                           "nvvm/bin/cicc", "nvvm/libdevice/libdevice.10.bc"})
    built.inputs.files.push_back(root / part);
  built.metadata += cat('\n', 1000 * parse_integer(split(split(built.version, ' ').back(), '.')[0]).value_or(0));
  return built;
}

}  // namespace opl::plugin::cuda
