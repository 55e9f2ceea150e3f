#pragma once

#include <string>
#include <string_view>

#include "support/files.h"

namespace opl {

bool is_elf(std::string_view bytes);
bool is_elf_file(const fs::path& path);

// Whether a 64-bit ELF image holds all that its headers point to. Loaders take no length, and crash on one that
// does not.
bool is_whole_elf(std::string_view bytes);
bool is_truncated_elf_file(const fs::path& path);

// The content of the first note of a type.
std::optional<std::string> elf_note(std::string_view bytes, uint32_t type);

std::optional<std::string> elf_section(std::string_view bytes, const std::string& name);

// The digest of a program's or a library's build id, and of any other file's bytes.
std::string content_digest(const fs::path& path);

// Identifies a program or library without running it: by its build id, else by its size and time.
std::string file_identity(const fs::path& path);

}  // namespace opl
