#pragma once

#include <cstdio>

#include "support/json.h"

namespace opl::cli {

template <class... Parts>
void print(const Parts&... parts) {
  std::puts(cat(parts...).c_str());
}

// Aligns the columns, and on a terminal wraps the last.
void print_table(const std::vector<Strings>& rows, std::string_view indent = "");

// On stderr: a bar on a terminal, and elsewhere a line for each piece that took work. With a total of 0, the
// piece that is about to start.
void print_progress(size_t done, size_t total, std::string_view what);

// A report's string or number as it is, a list with commas, null as nothing.
std::string text(const Json& value);
std::string indented(const std::string& lines, std::string_view indent);
std::string size_text(int64_t bytes);
std::string count_text(size_t count, std::string_view noun);

}  // namespace opl::cli
