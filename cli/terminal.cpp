#include "terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

namespace opl::cli {
namespace {

// Breaks text that starts in column `start` between words, so that it stays in its column on a terminal.
std::string wrapped(std::string text, size_t start, size_t columns) {
  constexpr size_t kNarrowest = 30;
  const size_t room = columns >= start + kNarrowest ? columns - start - 1 : text.size();
  for (size_t line = 0; text.size() - line > room;) {
    size_t end = text.find('\n', line);
    if (end > line + room) end = text.rfind(' ', line + room);
    if (end == std::string::npos || end < line) end = text.find_first_of(" \n", line);
    if (end == std::string::npos) break;
    text[end] = '\n';
    line = end + 1;
  }
  return replace_all(text, "\n", cat('\n', std::string(start, ' ')));
}

}  // namespace

void print_table(const std::vector<Strings>& rows, std::string_view indent) {
  std::vector<size_t> widths;
  for (const Strings& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  winsize window{};
  const size_t columns = ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 ? window.ws_col : 0;
  for (const Strings& row : rows) {
    std::string line(indent);
    for (size_t i = 0; i + 1 < row.size(); ++i) line += row[i] + std::string(widths[i] + 2 - row[i].size(), ' ');
    if (!row.empty()) line += wrapped(row.back(), line.size(), columns);
    print(line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

void print_progress(size_t done, size_t total, std::string_view what) {
  constexpr size_t kBarWidth = 24;
  winsize window{};
  if (total == 0) {
    std::fprintf(stderr, isatty(STDERR_FILENO) != 0 ? "\r%s\x1b[K\r" : "checking: %s\n", std::string(what).c_str());
    return;
  }
  std::string line = cat('[', done, '/', total, "] ", what);
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0) {
    if (!what.starts_with("present")) std::fprintf(stderr, "%s\n", line.c_str());
    return;
  }
  const size_t filled = kBarWidth * done / total;
  line = cat('[', std::string(filled, '#'), std::string(kBarWidth - filled, '-'), "] ", done, '/', total, ' ', what);
  line.resize(std::min<size_t>(line.size(), window.ws_col == 0 ? 79 : window.ws_col - 1));
  std::fprintf(stderr, "\r%s\x1b[K", done == total ? "" : line.c_str());
}

std::string text(const Json& value) {
  if (value.is_null()) return "";
  if (!value.is_array()) return value.is_string() ? value.get<std::string>() : json_text(value);
  Strings items;
  for (const Json& item : value) items.push_back(text(item));
  return join(items);
}

std::string indented(const std::string& lines, std::string_view indent) {
  return cat(indent, replace_all(lines, "\n", cat('\n', indent)));
}

std::string size_text(int64_t bytes) {
  auto size = static_cast<double>(bytes);
  const char* const* unit = nullptr;
  constexpr const char* kUnits[] = {"B", "KiB", "MiB", "GiB", "TiB"};
  for (unit = kUnits; size >= 1024 && unit + 1 != std::end(kUnits); ++unit) size /= 1024;
  char digits[32];
  std::snprintf(digits, sizeof digits, size < 10 && unit != kUnits ? "%.1f" : "%.0f", size);
  return cat(digits, ' ', *unit);
}

std::string count_text(size_t count, std::string_view noun) { return cat(count, ' ', noun, count == 1 ? "" : "s"); }

}  // namespace opl::cli
