#include "support/memo.h"

#include <fcntl.h>

#include "support/error.h"
#include "support/hash.h"
#include "support/log.h"
#include "support/settings.h"
#include "support/stamp.h"

namespace opl {
namespace {

constexpr std::string_view kFirstLine = "oploader memo 1\n";

fs::path memo_path(Strings question) {
  const fs::path cache = cache_folder();
  if (cache.empty()) return {};
  // Machines that share a cache have other stamps for the same files, and would keep replacing each other's memos.
  question.push_back(cat(Stamp::of("/usr").changed));
  return cat(cache, '/', kMemoFolder, '/', digest_list(question), ".memo");
}

}  // namespace

std::optional<Memo> decode_memo(std::string_view bytes) {
  constexpr size_t kBodyStart = kFirstLine.size() + kDigestLength + 1;
  if (!bytes.starts_with(kFirstLine) || bytes.size() < kBodyStart) return std::nullopt;
  std::string_view body = bytes.substr(kBodyStart);
  if (bytes.substr(kFirstLine.size(), kDigestLength) != digest(body)) return std::nullopt;
  const size_t line_end = body.find('\n');
  const auto size = static_cast<size_t>(parse_integer(body.substr(0, line_end)).value_or(-1));
  body.remove_prefix(line_end + 1);
  if (line_end == std::string_view::npos || size > body.size()) return std::nullopt;
  return Memo{std::string(body.substr(0, size)), std::string(body.substr(size))};
}

std::optional<Memo> recall(const Strings& question) {
  const File file(memo_path(question), O_RDONLY | O_NOFOLLOW);
  if (!file) return std::nullopt;
  try {
    file.check_only_we_can_write();
    std::optional<Memo> memo = decode_memo(file.read_all(kLargestFile));
    return memo && stamps_hold(memo->stamps) ? std::move(memo) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void memorize(const Strings& question, const Memo& memo) {
  const fs::path path = memo_path(question);
  const std::string body = cat(memo.answer.size(), '\n', memo.answer, memo.stamps);
  try {
    if (!path.empty()) publish_file(path, cat(kFirstLine, digest(body), '\n', body));
  } catch (const Error& error) {
    log(OPL_LOG_DEBUG, error.what());
  }
}

}  // namespace opl
