#pragma once

#include <optional>

#include "common/backend.h"

namespace opl::plugin::rocm {

// processor[:sramecc+|-][:xnack+|-]. A feature is '+', '-' or, where code runs with either, 0.
struct TargetId {
  std::string processor;
  char sramecc = 0;
  char xnack = 0;

  static std::optional<TargetId> parse(std::string_view text);
  std::string text() const;
  bool is_generic() const { return processor.ends_with("-generic"); }
  int wave_size() const { return processor.starts_with("gfx9") ? 64 : 32; }
};

TargetInfo check_target(const std::string& text);
int rank(const TargetId& built, const TargetId& device);

// The processors that the kernel's topology lists. Opens no runtime.
Strings processors_in_sysfs();

}  // namespace opl::plugin::rocm
