#include "cuda/targets.h"

namespace opl::plugin::cuda {
namespace {

constexpr int kFirstWithSpecificFeatures = 90;
constexpr int kFirstWithFamilies = 100;
// Thor under CUDA 12, which shares nothing with the other devices of major 10.
constexpr int kOwnFamily = 101;

// The most that a block can opt in to, from the CUDA Programming Guide and CCCL's arch_traits.h.
int64_t shared_memory(int number) {
  switch (number) {
    case 70:
      return 96 << 10;
    case 75:
      return 64 << 10;
    case 80:
    case 87:
      return 163 << 10;
    case 86:
    case 88:
    case 89:
    case 120:
    case 121:
      return 99 << 10;
    case 90:
    case 100:
    case 101:
    case 103:
    case 107:
    case 110:
      return 227 << 10;
    default:
      return 0;
  }
}

}  // namespace

std::optional<Arch> Arch::parse(std::string_view text) {
  Arch arch{0, '\0', text.starts_with("compute_")};
  if (!arch.ptx && !text.starts_with("sm_")) return std::nullopt;
  text.remove_prefix(text.find('_') + 1);
  if (text.ends_with('a') || text.ends_with('f')) {
    arch.suffix = text.back();
    text.remove_suffix(1);
  }
  const int64_t number = parse_integer(text).value_or(0);
  if (number < 50 || number > 999) return std::nullopt;
  arch.number = static_cast<int>(number);
  return arch;
}

Arch Arch::of_device(int major, int minor) {
  const int number = 10 * major + minor;
  return {number, number >= kFirstWithSpecificFeatures ? 'a' : '\0'};
}

std::string Arch::text() const {
  return cat(ptx ? "compute_" : "sm_", number, suffix == '\0' ? "" : std::string(1, suffix));
}

TargetInfo check_target(const std::string& text) {
  const std::optional<Arch> arch = Arch::parse(text);
  if (!arch)
    fail(OPL_ARGUMENT_ERROR, "'", text, "' is not a cuda target; those look like sm_80, sm_90a, sm_100f or compute_80");
  const int first = arch->suffix == 'a' ? kFirstWithSpecificFeatures : arch->suffix == 'f' ? kFirstWithFamilies : 0;
  if (arch->number < first) {
    fail(OPL_ARGUMENT_ERROR, "there is no ", text, ": the suffix ", arch->suffix, " starts with sm_", first, "; use ",
         Arch{arch->number, '\0', arch->ptx}.text());
  }
  return {arch->text(), {0, 32, shared_memory(arch->number)}};
}

int rank(const Arch& built, const Arch& device) {
  const bool same = built.number == device.number;
  const bool family = built.major() == device.major() && built.number <= device.number &&
                      (same || (built.number != kOwnFamily && device.number != kOwnFamily));
  // A target with `f` names every device of a family, which code for one of them does not serve.
  const bool runs = built.suffix == 'a'                 ? same && device.suffix != 'f'
                    : built.ptx && built.suffix == '\0' ? built.number <= device.number
                                                        : family;
  if (!runs) return 0;
  const int kind = built.suffix == 'a' ? 2 : built.suffix == 'f' ? 1 : 0;
  return (built.ptx ? 0 : 3000) + 1000 * kind + built.number;
}

}  // namespace opl::plugin::cuda
