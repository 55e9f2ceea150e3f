#pragma once

#include <string>
#include <vector>

#include "plugin/reply.h"
#include "support/files.h"

namespace opl {

class Plugin;

// What code is built for: a device, or the name of one.
struct Target {
  const Plugin* plugin = nullptr;
  std::string name;  // without the backend
  OplFacts facts{};
  std::string build_target{};  // what code is compiled for on its behalf: `name`, or a more general one

  std::string text() const;
  // Plugins take targets without their backend. Nothing if the text is another backend's.
  std::optional<std::string> without_backend(const std::string& text) const;
  // How well code for a target such as "cpu:x86-64-v3" suits this one; 0 if it does not run here.
  int rank_of(const std::string& built) const;
};

struct Device {
  Target target;
  int ordinal = 0;
  std::string name;
};

struct Toolchain {
  static constexpr size_t kIdLength = 16;

  std::string id;  // covers the plugin's code version too
  std::string path;
  std::string locator;
  Strings question;  // for a wrapper: a command whose output tells what is behind it
};

// The one caller of the plugin ABI. Failures become Errors.
class Plugin {
 public:
  // Refuses a file that is not a plugin of this ABI version.
  explicit Plugin(const fs::path& path);

  const std::string& name() const { return name_; }
  const fs::path& path() const { return path_; }
  std::string evidence() const { return table_.evidence; }
  bool has_host_memory() const { return (table_.flags & OPL_PLUGIN_HOST_MEMORY) != 0; }
  int32_t device_type() const { return table_.device_type; }
  const std::vector<OplKind>& kinds() const { return kinds_; }
  // The keys of an impl's `launch`.
  const std::vector<OplSetting>& launch_keys() const { return launch_keys_; }
  // The user's settings that it reads.
  Strings settings() const { return from_c_list(table_.options); }
  // Which edition of the plugin's way of compiling this is, and the first whose code is not known to be wrong.
  uint32_t code_version() const { return table_.recipe_version; }
  uint32_t oldest_right_code_version() const { return table_.oldest_right_version; }
  std::string with_backend(const std::string& target) const { return cat(name_, ':', target); }

  std::string sdk() const { return table_.sdk ? table_.sdk : ""; }
  Strings probes() const { return from_c_list(table_.probes); }

  void configure() const;
  OplClaim claim(int32_t device_type, std::string& reason) const;
  std::vector<Target> survey() const;
  int device_count() const;
  std::vector<Device> devices() const;
  Device current_device() const;
  Device device(int ordinal) const;
  Target target(const std::string& name) const;
  int rank(const std::string& built, const std::string& device) const {
    return table_.rank(built.c_str(), device.c_str());
  }
  Toolchain toolchain(const std::string& kind, const std::string& target) const;
  OplStatus compile(const OplBuild& build, Reply& reply) const { return table_.compile(&build, &reply); }
  void* load(const OplCode& code) const;
  std::string find(const OplCode& code) const;
  int64_t most_threads(const std::string& code, const std::string& metadata) const {
    return table_.most_threads ? table_.most_threads(code.data(), code.size(), metadata.c_str()) : 0;
  }
  Reply assumptions(int device) const;
  void launch(void* kernel, OplLaunch& launch) const {
    Reply reply;
    reply.check(table_.launch(kernel, &launch, &reply));
  }
  void* memory(OplMemoryOp op, int device, void* stream, void* to, const void* from, size_t bytes) const;
  void sync(int device, void* stream) const;

 private:
  fs::path path_;
  std::string name_;
  OplPlugin table_{};
  std::vector<OplKind> kinds_;
  std::vector<OplSetting> launch_keys_;
};

}  // namespace opl
