#pragma once

#include <optional>

#include "common/backend.h"

namespace opl::plugin::cuda {

// sm_90a, compute_100f and the like.
struct Arch {
  int number;          // 10 * major + minor
  char suffix = '\0';  // 'a' for one device, 'f' for a family
  bool ptx = false;

  static std::optional<Arch> parse(std::string_view text);
  // All that the device can do.
  static Arch of_device(int major, int minor);
  std::string text() const;
  int major() const { return number / 10; }
};

TargetInfo check_target(const std::string& text);
int rank(const Arch& built, const Arch& device);

}  // namespace opl::plugin::cuda
