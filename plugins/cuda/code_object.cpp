#include "cuda/code_object.h"

#include <algorithm>

#include "support/elf.h"

namespace opl::plugin::cuda {
namespace {

constexpr int64_t kMostThreads = 1024;

// The section is a row of attributes. One in the format kSized is followed by as many bytes as its `value` says.
int64_t bound_in_cubin(std::string_view image, const std::string& symbol) {
  struct Attribute {
    uint8_t format;
    uint8_t name;
    uint16_t value;
  };
  constexpr uint8_t kSized = 4;
  constexpr uint8_t kMaxThreads = 5;
  const std::string section = elf_section(image, ".nv.info." + symbol).value_or("");
  for (size_t at = 0; at + sizeof(Attribute) <= section.size();) {
    Attribute attribute{};
    at += section.copy(reinterpret_cast<char*>(&attribute), sizeof attribute, at);
    if (attribute.format != kSized) continue;
    if (uint32_t sizes[3] = {}; attribute.name == kMaxThreads) {
      section.copy(reinterpret_cast<char*>(sizes), sizeof sizes, at);
      return sizes[0] * sizes[1] * sizes[2];
    }
    at += attribute.value;
  }
  return kMostThreads;
}

// As in ".entry f(...) .maxntid 128, 1, 1 {".
int64_t bound_in_ptx(std::string_view image, const std::string& symbol) {
  constexpr std::string_view kDirective = ".maxntid";
  std::string_view head = image.substr(std::min(image.find(cat(".entry ", symbol, '(')), image.size()));
  head = head.substr(0, head.find('{'));
  if (head.find(kDirective) == std::string_view::npos) return kMostThreads;
  head.remove_prefix(head.find(kDirective) + kDirective.size());
  int64_t threads = 1;
  for (const std::string& size : split(head.substr(0, head.find('\n')), ','))
    threads = std::min(
        kMostThreads, threads * std::clamp<int64_t>(parse_integer(trim(size)).value_or(kMostThreads), 1, kMostThreads));
  return threads;
}

}  // namespace

int64_t launch_bound(std::string_view image, const std::string& symbol) {
  return std::min(kMostThreads, is_elf(image) ? bound_in_cubin(image, symbol) : bound_in_ptx(image, symbol));
}

}  // namespace opl::plugin::cuda
