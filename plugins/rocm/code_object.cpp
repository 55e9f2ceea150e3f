#include "rocm/code_object.h"

#include "support/elf.h"
#include "support/json.h"

namespace opl::plugin::rocm {
namespace {

template <class Number>
Number read(std::string_view bytes, uint64_t offset) {
  Number value{};
  if (offset <= bytes.size()) bytes.copy(reinterpret_cast<char*>(&value), sizeof value, offset);
  return value;
}

// Gives `read` the kernel's entry in the code object's metadata. Nothing if that is missing or not as expected.
template <class Read>
auto from_metadata(std::string_view image, const std::string& symbol, Read read)
    -> std::optional<decltype(read(Json()))> {
  constexpr uint32_t kMetadataNote = 32;
  const std::optional<std::string> note = is_elf(image) ? elf_note(image, kMetadataNote) : std::nullopt;
  if (!note) return std::nullopt;
  try {
    const Json metadata = Json::from_msgpack(*note, /*strict=*/false);
    for (const Json& kernel : metadata.at("amdhsa.kernels")) {
      if (kernel.at(".name") == symbol) return read(kernel);
    }
  } catch (const Json::exception&) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

bool is_whole_image(std::string_view image) {
  // Clang's layout: the magic, a count, then each part's offset, size, and its name with the length first.
  constexpr std::string_view kBundle = "__CLANG_OFFLOAD_BUNDLE__";
  if (!image.starts_with(kBundle)) return is_whole_elf(image);
  uint64_t at = kBundle.size() + 8;
  for (auto count = read<uint64_t>(image, kBundle.size()); count > 0; --count) {
    const auto offset = read<uint64_t>(image, at);
    const auto name_length = read<uint64_t>(image, at + 16);
    if (at + 24 > image.size() || name_length > image.size() || offset > image.size() ||
        read<uint64_t>(image, at + 8) > image.size() - offset)
      return false;
    at += 24 + name_length;
  }
  return at <= image.size();
}

std::optional<std::vector<size_t>> param_sizes(std::string_view image, const std::string& symbol) {
  return from_metadata(image, symbol, [](const Json& kernel) {
    std::vector<size_t> sizes;
    for (const Json& argument : kernel.value(".args", Json::array())) {
      if (!argument.at(".value_kind").get<std::string>().starts_with("hidden_"))
        sizes.push_back(json_integer<size_t>(argument.at(".size"), OPL_SYSTEM_ERROR));
    }
    return sizes;
  });
}

std::optional<int64_t> launch_bound(std::string_view image, const std::string& symbol) {
  return from_metadata(image, symbol,
                       [](const Json& kernel) { return kernel.at(".max_flat_workgroup_size").get<int64_t>(); });
}

}  // namespace opl::plugin::rocm
