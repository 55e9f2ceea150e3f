#include "store/record.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <set>
#include <sstream>

#include "store/variant_json.h"
#include "support/file_lock.h"
#include "support/state_lock.h"

namespace opl {
namespace {

constexpr int kVersion = 1;
constexpr size_t kLargestRecord = size_t{256} << 20;
constexpr int kMostLockTries = 2000;

RecordLine parse_line(std::string_view text) {
  const Json object = parse_json(text, OPL_ARGUMENT_ERROR);
  try {
    if (const int version = json_integer<int>(object.at("format"), OPL_ARGUMENT_ERROR); version != kVersion) {
      fail(OPL_ARGUMENT_ERROR, "it is in format ", version, ", and oploader " OPL_VERSION " reads format ", kVersion);
    }
    RecordLine line{variant_from_json(object), object.at("target").get<std::string>()};
    for (const auto& [name, value] : line.variant.values) {
      if (!parse_integer(value) && !find_dtype(value))
        fail(OPL_ARGUMENT_ERROR, name, " is '", value, "', not an integer or a dtype");
    }
    return line;
  } catch (const Json::exception& error) {
    fail(OPL_ARGUMENT_ERROR, "not a line of a record: ", error.what());
  }
}

}  // namespace

void append_to_record(const fs::path& path, const RecordLine& line) {
  Json object = variant_json(line.variant);
  object.update({{"format", kVersion}, {"target", line.target}});
  const std::string text = json_text(object) + "\n";
  in_context(cat("cannot write the record ", path), [&] {
    const StateLock lock;
    std::error_code ignored;
    fs::create_directories(fs::absolute(path).parent_path(), ignored);
    File file(path, O_RDWR | O_APPEND | O_CREAT, 0666);
    if (!file) fail(OPL_SYSTEM_ERROR, system_message(errno));
    // Without the lock a line may be written twice, which does no harm.
    for (int tries = 0; tries < kMostLockTries && try_lock(file) == LockResult::Held; ++tries) ::usleep(1000);
    const std::string present = file.read_all(kLargestRecord);
    if (present.find(text) == std::string::npos)
      file.write_all(present.empty() || present.ends_with('\n') ? text : "\n" + text);
    file.close();
  });
}

std::vector<RecordLine> read_record(const fs::path& path) {
  return parse_record(read_file(user_path(path), kLargestRecord), path);
}

std::vector<RecordLine> parse_record(const std::string& whole, const std::string& file_name) {
  std::istringstream content(whole);
  std::vector<RecordLine> lines;
  std::set<std::string> seen;
  int number = 0;
  for (std::string raw; std::getline(content, raw);) {
    const std::string where = cat(file_name, ':', ++number);
    const std::string text(trim(raw.starts_with("\xEF\xBB\xBF") ? raw.substr(3) : raw));
    if (text.empty() || text.starts_with('#') || !seen.insert(text).second) continue;
    lines.push_back(in_context(where, [&] { return parse_line(text); }));
    lines.back().where = where;
  }
  return lines;
}

}  // namespace opl
