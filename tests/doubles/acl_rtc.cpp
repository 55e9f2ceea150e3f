// Stands in for CANN's libacl_rtc.so, which has name expressions if CANN_9_1 is defined. Like the real one it finds its
// compiler from its own path; that is vendor_compiler.py.
#include <dlfcn.h>

#include <filesystem>

#include "double.h"

namespace {

enum { kBadInput = 176001, kBadOption = 176002, kCompileError = 176003, kInternal = 576000 };

struct Program {
  std::string text;
  std::string name_expression{};
  std::string log{};
  std::string code{};
};

std::filesystem::path compilers() {
  Dl_info info{};
  dladdr(reinterpret_cast<void*>(compilers), &info);
  return std::filesystem::canonical(info.dli_fname).parent_path() / "../../tools/bisheng_compiler";
}

std::string contents(const char* path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace

extern "C" {

int aclrtcCreateProg(Program** program, const char* text, const char* name, int count, const char** headers,
                     const char** names) {
  if (count != 0 || headers || names || !std::string(name).ends_with(".asc")) return kBadInput;
  return std::filesystem::exists(compilers() / "lib/libasrtc.so") ? (*program = new Program{text}, 0) : kInternal;
}

int aclrtcCompileProg(Program* program, int count, const char** options) {
  std::string command = "'" + (compilers() / "lib/libasrtc.so").native() + "' rtc.asc -o rtc.elf";
  for (int i = 0; i < count; ++i) {
    if (*options[i] == 0) return kBadOption;
    command += std::string(" '") + options[i] + "'";
  }
  std::ofstream source("rtc.asc");
  source << program->text;
  if (!program->name_expression.empty())
    source << "extern \"C\" const auto lowered_record = stand_in::Described<&" << program->name_expression
           << ">::kRecord;\n";
  source.close();
  const int status = std::system((command + " > rtc.log 2>&1").c_str());
  program->log = contents("rtc.log");
  program->code = contents("rtc.elf");
  return status == 0 ? 0 : kCompileError;
}

int aclrtcGetBinDataSize(Program* program, size_t* size) { return *size = program->code.size(), 0; }
int aclrtcGetBinData(Program* program, char* to) { return program->code.copy(to, std::string::npos), 0; }
int aclrtcGetCompileLogSize(Program* program, size_t* size) { return *size = program->log.size(), 0; }
int aclrtcGetCompileLog(Program* program, char* to) {
  return stand_in::copy(to, program->log.c_str(), program->log.size() + 1);
}

#ifdef CANN_9_1
int aclrtcAddNameExpr(Program* program, const char* expression) { return program->name_expression = expression, 0; }
int aclrtcGetLoweredName(Program* /*program*/, const char* /*expression*/, const char** name) {
  return *name = "lowered", 0;
}
#endif
}
