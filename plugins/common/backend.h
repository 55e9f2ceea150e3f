// The plugin ABI as a C++ class. Its members throw Errors, which export_backend() turns into statuses.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "oploader/plugin.h"
#include "support/error.h"

namespace opl::plugin {

struct Claim {
  OplClaim answer;
  std::string reason;
};

struct DeviceCount {
  int count;
  int current;
};

struct TargetInfo {
  std::string target;
  OplFacts facts;
  std::string name{};          // of a device
  std::string build_target{};  // what is compiled for a device, if not its target
};

struct Toolchain {
  std::string path;
  Strings identity;
  Strings locator;     // without line breaks, and none empty
  Strings question{};  // for a wrapper: a command whose output tells what is behind it
};

struct Build {
  std::string kind;
  std::string target;
  bool exact;
  Strings locator;
  std::string key;
  std::string source;
  std::string entry;
  Strings include_dirs;
  Strings defines;
  Strings flags;
};

// What went into a build besides the private copy. Relative paths are inside that, and do no harm.
struct BuildInputs {
  Strings headers;
  Strings header_folders;  // those that the compiler searches by itself, in order
  Strings files;           // programs and libraries
  Strings missing_files;
};

struct Built {
  std::string code;
  std::optional<std::vector<OplParamType>> signature;  // if the compiler can tell
  std::string version;
  std::string metadata{};
  std::string target{};  // if not the one asked for
  BuildInputs inputs{};
};

// Something that the plugin takes for granted, and what was found.
struct Assumption {
  std::string text;
  bool holds;
  std::string found;
};

class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual void launch(OplLaunch& launch) const = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;
  virtual void configure() {}
  virtual Claim claim(int32_t device_type) = 0;
  virtual Strings survey() = 0;
  virtual DeviceCount devices() = 0;
  virtual TargetInfo device(int ordinal) = 0;
  virtual TargetInfo target(const std::string& text) = 0;
  virtual int rank(std::string_view built, std::string_view device) = 0;
  virtual Toolchain toolchain(const std::string& kind, const std::string& target) = 0;
  virtual Built compile(const Build& build) = 0;
  virtual Kernel* load(const OplCode& code) = 0;
  virtual void memory(OplMemoryOp op, int device, void* stream, void*& to, const void* from, size_t bytes) = 0;
  virtual void sync(int device, void* stream) = 0;
  // The file that has a library's op.
  virtual std::string find(const OplCode& /*code*/) { return ""; }
  virtual int64_t most_threads(std::string_view /*code*/, const std::string& /*metadata*/) { return 0; }
  virtual std::vector<Assumption> assumptions(int /*device*/) { return {}; }
};

// The op set of probes that oploader's own plugins share, and that with the built-in ops.
constexpr const char* kProbes[] = {"../../share/oploader/probes", nullptr};
constexpr const char* kProbesAndOps[] = {kProbes[0], "../../share/oploader/manifests/llm.json", nullptr};

// Completes a table whose descriptive members are set. A plugin library holds one backend, which is never destroyed.
const OplPlugin* export_backend(const OplPlugin& description, Backend* backend);

// The host's services.
std::string setting(const char* name);
void log(OplLogLevel level, const std::string& message);

}  // namespace opl::plugin
