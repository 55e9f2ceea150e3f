#include "ascend/compilers.h"

#include <cstdlib>

#include "ascend/sdk.h"
#include "ascend/targets.h"
#include "common/compiler_output.h"
#include "common/host_compiler.h"
#include "common/source.h"
#include "support/elf.h"

namespace opl::plugin::ascend {
namespace {

// Macros, so that a type which the chip lacks matters only to a kernel that uses it.
constexpr std::string_view kDeviceTypes = R"(#include "kernel_operator.h"
#define opl_f16 half
#define opl_bf16 bfloat16_t
#define opl_f32 float
#define opl_f64 double
#define opl_f8e4m3 fp8_e4m3fn_t
#define opl_f8e5m2 fp8_e5m2_t
#define opl_i8 int8_t
#define opl_i16 int16_t
#define opl_i32 int32_t
#define opl_i64 int64_t
#define opl_u8 uint8_t
#define opl_u16 uint16_t
#define opl_u32 uint32_t
#define opl_u64 uint64_t
#define opl_bool bool
)";

// The locator holds the compiler, CANN's runtime and its root.
Cann prepare(const Build& build) {
  refuse_target_flags(build, {"--npu-arch", "--npu-soc", "--cce-aicore-arch", "--cce-soc-version"});
  ::setenv("ASCEND_HOME_PATH", build.locator[2].c_str(), 1);
  return {build.locator[1], build.locator[2]};
}

std::string architecture_flag(const Build& build) {
  return cat("--npu-arch=dav-", family_named(build.target).architecture);
}

class Program {
 public:
  Program(const Library& library, const std::string& text) : library_(library) {
    call("aclrtcCreateProg", &handle_, text.c_str(), "opl-main.asc", 0, nullptr, nullptr);
  }

  // With `entry`, also returns its symbol.
  std::string compile(const Strings& options, const std::string& entry = "") const {
    if (!entry.empty() && !library_.find("aclrtcAddNameExpr")) {
      fail(OPL_COMPILE_ERROR, "before 9.1, CANN cannot name ", entry,
           "; declare the kernel extern \"C\", and give it its types through `defines`");
    }
    if (!entry.empty()) call("aclrtcAddNameExpr", handle_, entry.c_str());
    call("aclrtcCompileProg", handle_, static_cast<int>(options.size()), c_list(options).data());
    const char* symbol = "";
    if (!entry.empty()) call("aclrtcGetLoweredName", handle_, entry.c_str(), &symbol);
    return symbol;
  }

  std::string fetch(const std::string& what) const {
    size_t size = 0;
    if (try_call(cat("aclrtcGet", what, "Size"), handle_, &size) != 0) return "";
    std::string bytes(size, 0);  // The log may run one byte past its size, into the string's own NUL.
    return size != 0 && try_call("aclrtcGet" + what, handle_, bytes.data()) == 0 ? bytes : "";
  }

 private:
  template <class... Arguments>
  int try_call(const std::string& name, Arguments... arguments) const {
    return reinterpret_cast<int (*)(Arguments...)>(library_.get(name.c_str()))(arguments...);
  }

  template <class... Arguments>
  void call(const std::string& name, Arguments... arguments) const {
    constexpr int kInternalError = 576000;
    const int result = try_call(name, arguments...);
    if (result == 0) return;
    std::string log = handle_ ? fetch("CompileLog") : "";
    std::erase(log, '\0');
    if (result == kInternalError && trim(log).empty()) {
      fail(OPL_NOT_AVAILABLE, name, " gave CANN error ", result, ", as it does when the install around ",
           library_.name(),
           " lacks tools/bisheng_compiler/lib/libasrtc.so or the Ascend C headers; install the whole toolkit");
    }
    throw Error(OPL_COMPILE_ERROR, cat(name, " gave CANN error ", result, '\n', trim(log)), blames_the_source(log));
  }

  const Library& library_;
  void* handle_ = nullptr;  // never destroyed: the worker is about to end
};

}  // namespace

Toolchain find_aclrtc(const std::string& target) {
  if (const Family* family = find_family(target); family && !family->has_separate_cores) {
    fail(OPL_NOT_AVAILABLE, "CANN's aclrtc does not build for ", family->name,
         "; give the op an impl with `kind: aclnn`, `kind: host` or `binaries`");
  }
  const Cann cann = Cann::find();
  const fs::path library = cann.library("libacl_rtc.so", "to compile kernels");
  Toolchain toolchain{library, {file_identity(library), cann.versions()}, {library, cann.runtime, cann.root}};
  const fs::path compiler = cann.file(
      {"tools/bisheng_compiler/lib/libasrtc.so", cann.runtime.parent_path() / "../ccec_compiler/lib/libasrtc.so"});
  if (!compiler.empty()) toolchain.identity.push_back(file_identity(compiler));
  return toolchain;
}

Built compile_with_aclrtc(const Build& build) {
  check_hermetic(build.flags);
  const Cann cann = prepare(build);
  const Library library = cann.open(build.locator[0]);
  Strings options{architecture_flag(build), "-I."};
  for (const std::string& dir : build.include_dirs) options.push_back("-I" + dir);
  std::copy_if(build.flags.begin(), build.flags.end(), std::back_inserter(options),
               [](const std::string& flag) { return !flag.empty(); });
  const std::string text = cat(kDeviceTypes, user_code(build));
  Built built{"", std::nullopt, "aclrtc of CANN " + cann.version(), build.entry};
  built.inputs.header_folders = {cann.root};

  // An extern "C" kernel needs no name expression, which older releases lack.
  if (is_identifier(build.entry)) {
    const Program program(library, text);
    program.compile(options);
    built.code = program.fetch("BinData");
    if (built.code.find(cat('\0', "_Z", build.entry.size(), build.entry)) == std::string::npos) {
      if (built.code.find(build.entry) != std::string::npos) return built;
      fail(OPL_COMPILE_ERROR, "the source has no kernel named ", build.entry);
    }
  }
  const Program program(library, text);
  built.metadata = program.compile(options, build.entry);
  built.code = program.fetch("BinData");
  return built;
}

Toolchain find_bisheng() {
  const Cann cann = Cann::find();
  const Strings places{"tools/bisheng_compiler/bin/bisheng", "bin/bisheng", "compiler/ccec_compiler/bin/bisheng"};
  const std::string chosen = setting("bisheng");
  const fs::path bisheng = chosen.empty() ? cann.file(places) : fs::path(find_command(chosen, "OPLOADER_BISHENG")[0]);
  if (bisheng.empty()) {
    fail(OPL_NOT_AVAILABLE, "the CANN in ", cann.root, " has none of ", join(places),
         "; `kind: host` needs the whole toolkit or OPLOADER_BISHENG, or a bundle that was built with it");
  }
  return {bisheng,
          {file_identity(bisheng), cann.versions()},
          {bisheng, cann.runtime, cann.root},
          question_for_script(bisheng)};
}

Built compile_with_bisheng(const Build& build) {
  const Cann cann = prepare(build);
  std::vector<VendorType> types{{"f16", "half", ""}, {"bf16", "bfloat16_t", ""}};
  std::erase_if(types, [&](const VendorType& type) { return !uses_dtype(build, type.dtype); });
  HostCompiler compiler{
      {build.locator[0]},
      ".asc",
      cat("#include \"acl/acl.h\"\n#include \"kernel_operator.h\"\n#define OPL_COMPILER \"bisheng \" __VERSION__\n",
          type_prelude("long", types, build, /*all_own_types=*/false)),
      "extern \"C\" __attribute__((visibility(\"default\"))) int opl_launch_code() {\n"
      "  return aclrtGetLastError(ACL_RT_THREAD_LEVEL);\n"
      "}\n",
      {architecture_flag(build), "-std=c++17", "-O2", "-fPIC", cat("-I", cann.root / "include")},
      {cat("-L", cann.root / "lib64"), "-lruntime",
       cann.runtime.filename() == "libacl_rt.so" ? "-lacl_rt" : "-lascendcl"},
      {cann.root}};
  compiler.one_step = true;
  return compile_host_library(compiler, build);
}

}  // namespace opl::plugin::ascend
