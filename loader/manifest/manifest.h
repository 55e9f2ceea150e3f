#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <set>

#include "manifest/model.h"
#include "support/stamp.h"

namespace opl {

struct IncludeDir {
  fs::path path;        // as written
  std::string version;  // if given, it stands for the folder's contents in the key
};

// A manifest whose top level has been checked. Its ops are parsed on request.
class Manifest {
 public:
  // `source` is an installed op set's name, a manifest's path or its folder.
  static Manifest find(const std::string& source);
  // `bundle` may be empty.
  static Manifest from_text(std::string_view text, fs::path folder, fs::path bundle);

  const std::string& name() const { return name_; }
  const fs::path& folder() const { return folder_; }
  const fs::path& bundle() const { return bundle_; }
  bool has_file() const { return !file_digest_.empty(); }
  // What one would pass to a command to name this manifest.
  const std::string& origin() const { return origin_; }
  const std::vector<IncludeDir>& include_dirs() const { return include_dirs_; }
  const Strings& private_variables() const { return private_variables_; }
  const Strings& op_names() const { return op_names_; }

  Op parse_op(const std::string& name) const;
  // What the ops name as their code, found without parsing them.
  struct CodeFiles {
    std::set<SourceName> sources;
    std::set<fs::path> binaries;
  };
  CodeFiles code_files() const;

  // The start of a message about an op's part of the manifest.
  std::string where(const std::string& op) const;
  // The same for manifests that differ only in layout, key order and comments.
  std::string canonical_text() const;

  // By the coarse clock.
  int64_t read_at() const { return read_at_; }
  // Whether its file now says something else, or is gone.
  bool was_replaced() const;

 private:
  Manifest(std::string_view text, fs::path folder, std::string file);

  std::shared_ptr<const nlohmann::json> root_;
  std::string name_;
  fs::path folder_;
  fs::path bundle_;
  std::string file_;
  std::string origin_;
  std::vector<IncludeDir> include_dirs_;
  Strings private_variables_;
  Strings op_names_;
  int64_t read_at_ = now_coarsely();
  Stamp file_stamp_;
  std::string file_digest_;
};

}  // namespace opl
