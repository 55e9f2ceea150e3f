#pragma once

#include "variant/include_walk.h"

namespace opl {

using Inputs = std::map<std::string, std::string>;

// What a key says of a source and every header that it can reach.
struct Snapshot {
  // Reads them. Released bundles are found by these digests, so the digest of a given tree must never change.
  static Snapshot take(SourceTree& tree, const SearchPath& search, Inputs* inputs = nullptr);
  // The same, from a memo if the files are many and have kept their stamps.
  static Snapshot recall_or_take(SourceTree& tree, const SearchPath& search);

  std::string digest;
  // Which `#pragma once` headers are one file under several names; empty if none is. It is no part of the digest, as
  // installers turn links into copies and equal copies into links, and a bundle must serve either.
  std::string aliases;
  std::string stamps;  // encoded
  bool stamps_are_reliable = true;
};

}  // namespace opl
