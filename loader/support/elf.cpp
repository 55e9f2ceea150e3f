#include "support/elf.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <functional>

#include "support/error.h"
#include "support/hash.h"

namespace opl {
namespace {

// An image in memory or in a file, which may be too large to read whole.
struct Image {
  uint64_t size;
  std::function<bool(void* to, uint64_t offset, uint64_t count)> copy;

  bool holds(uint64_t offset, uint64_t count) const { return offset <= size && count <= size - offset; }

  template <class Item>
  std::optional<std::vector<Item>> read(uint64_t offset, uint64_t count) const {
    if (!holds(offset, count * sizeof(Item))) return std::nullopt;
    std::vector<Item> items(count);
    if (count != 0 && !copy(items.data(), offset, count * sizeof(Item))) return std::nullopt;
    return items;
  }

  std::optional<Elf64_Ehdr> header() const {
    const auto found = read<Elf64_Ehdr>(0, 1);
    if (!found || std::memcmp(found->front().e_ident, ELFMAG, SELFMAG) != 0) return std::nullopt;
    return found->front();
  }

  bool whole(const Elf64_Ehdr& header) const {
    const auto segments = read<Elf64_Phdr>(header.e_phoff, header.e_phnum);
    const auto sections = read<Elf64_Shdr>(header.e_shoff, header.e_shnum);
    if (!segments || !sections) return false;
    for (const Elf64_Phdr& segment : *segments) {
      if (!holds(segment.p_offset, segment.p_filesz)) return false;
    }
    for (const Elf64_Shdr& section : *sections) {
      const bool in_file = section.sh_type != SHT_NOBITS && section.sh_type < SHT_LOOS;
      if (in_file && !holds(section.sh_offset, section.sh_size)) return false;
    }
    return true;
  }
};

Image memory_image(std::string_view bytes) {
  return {bytes.size(), [bytes](void* to, uint64_t offset, uint64_t count) {
            return bytes.copy(static_cast<char*>(to), count, offset) == count;
          }};
}

Image file_image(const File& file) {
  return {static_cast<uint64_t>(file.status().st_size), [&file](void* to, uint64_t offset, uint64_t count) {
            return ::pread(file.descriptor(), to, count, static_cast<off_t>(offset)) == static_cast<ssize_t>(count);
          }};
}

std::optional<std::string> find_note(const Image& image, uint32_t type) {
  const auto header = image.header();
  const auto segments = header ? image.read<Elf64_Phdr>(header->e_phoff, header->e_phnum) : std::nullopt;
  if (!segments) return std::nullopt;
  const auto padded = [](uint64_t size) { return (size + 3) / 4 * 4; };
  for (const Elf64_Phdr& segment : *segments) {
    if (segment.p_type != PT_NOTE) continue;
    for (uint64_t at = segment.p_offset; at - segment.p_offset < segment.p_filesz;) {
      const auto notes = image.read<Elf64_Nhdr>(at, 1);
      if (!notes) break;
      const Elf64_Nhdr& note = notes->front();
      at += sizeof note + padded(note.n_namesz);
      const auto content = note.n_type == type ? image.read<char>(at, note.n_descsz) : std::nullopt;
      if (content) return std::string(content->begin(), content->end());
      at += padded(note.n_descsz);
    }
  }
  return std::nullopt;
}

}  // namespace

bool is_elf(std::string_view bytes) { return bytes.starts_with(ELFMAG); }

bool is_elf_file(const fs::path& path) {
  const File file(path, O_RDONLY);
  return file && file_image(file).header();
}

bool is_whole_elf(std::string_view bytes) {
  const Image image = memory_image(bytes);
  const auto header = image.header();
  return header && image.whole(*header);
}

std::optional<std::string> elf_note(std::string_view bytes, uint32_t type) {
  return find_note(memory_image(bytes), type);
}

bool is_truncated_elf_file(const fs::path& path) {
  const File file(path, O_RDONLY);
  if (!file) return false;
  const Image image = file_image(file);
  const auto header = image.header();
  return header && header->e_ident[EI_CLASS] == ELFCLASS64 && !image.whole(*header);
}

std::optional<std::string> elf_section(std::string_view bytes, const std::string& name) {
  const Image image = memory_image(bytes);
  const auto header = image.header();
  const auto sections = header ? image.read<Elf64_Shdr>(header->e_shoff, header->e_shnum) : std::nullopt;
  if (!sections || header->e_shstrndx >= sections->size()) return std::nullopt;
  const auto content = [&](const Elf64_Shdr& section) {
    return image.holds(section.sh_offset, section.sh_size) ? bytes.substr(section.sh_offset, section.sh_size) : "";
  };
  const std::string_view names = content((*sections)[header->e_shstrndx]);
  for (const Elf64_Shdr& section : *sections) {
    if (section.sh_name < names.size() && names.substr(section.sh_name).starts_with(name + '\0'))
      return std::string(content(section));
  }
  return std::nullopt;
}

std::string content_digest(const fs::path& path) {
  return in_context(cat("cannot read ", path), [&] {
    const File file(path, O_RDONLY);
    if (!file) fail(OPL_SYSTEM_ERROR, system_message(errno));
    if (const auto id = find_note(file_image(file), NT_GNU_BUILD_ID)) return digest(*id);
    return digest_of_file(file.descriptor());
  });
}

std::string file_identity(const fs::path& path) {
  if (const File file(path, O_RDONLY); file) {
    if (const auto id = find_note(file_image(file), NT_GNU_BUILD_ID)) return digest(*id);
  }
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) fail(OPL_NOT_AVAILABLE, "cannot read ", path, ": ", system_message(errno));
  return cat(status.st_size, ' ', status.st_mtim.tv_sec, '.', status.st_mtim.tv_nsec);
}

}  // namespace opl
