#pragma once

#include "variant/variant.h"

namespace opl {

// A variant that was used, and on what. docs/formats.md describes the file.
struct RecordLine {
  VariantName variant;
  std::string target;
  std::string where{};  // the file and line that it was read from
};

// Adds the line unless the file has it. Safe from many processes.
void append_to_record(const fs::path& path, const RecordLine& line);

// Fails on the first line that is damaged or of a later format. Repeated lines come once.
std::vector<RecordLine> read_record(const fs::path& path);
std::vector<RecordLine> parse_record(const std::string& whole, const std::string& file_name);

}  // namespace opl
