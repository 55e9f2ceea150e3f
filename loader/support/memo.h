// Small files in the cache's folder that keep what took long to find out. Any may be missing, which only costs time.
#pragma once

#include "support/files.h"

namespace opl {

struct Memo {
  std::string answer;
  std::string stamps;  // an encoded StampList: the answer holds for as long as these do
};

constexpr const char* kMemoFolder = "memos";

// Nothing unless the memo is whole and trusted, and its stamps hold.
std::optional<Memo> recall(const Strings& question);
// Does nothing if the cache cannot be written.
void memorize(const Strings& question, const Memo& memo);

// Nothing for bytes that are damaged or of another format.
std::optional<Memo> decode_memo(std::string_view bytes);

}  // namespace opl
