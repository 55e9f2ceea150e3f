#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>

#include "manifest/model.h"

namespace opl {

struct IncludeDir {
  fs::path path;        // as written
  std::string version;  // if given, it stands for the folder's contents
};

// A manifest whose top level has been checked. Its ops are parsed on request.
class Manifest {
 public:
  // `source` is an installed op set's name, a manifest's path or its folder.
  static Manifest find(const std::string& source);
  Manifest(std::string_view text, fs::path folder, std::string origin);

  const std::string& name() const { return name_; }
  const fs::path& folder() const { return folder_; }
  // What one would pass to a command to name this manifest.
  const std::string& origin() const { return origin_; }
  const std::vector<IncludeDir>& include_dirs() const { return include_dirs_; }
  const Strings& op_names() const { return op_names_; }

  Op parse_op(const std::string& name) const;
  // The start of a message about an op's part of the manifest.
  std::string where(const std::string& op) const;
  // The same for manifests that differ only in layout, key order and comments.
  std::string canonical_text() const;

 private:
  std::shared_ptr<const nlohmann::json> root_;
  std::string name_;
  fs::path folder_;
  std::string file_;
  std::string origin_;
  std::vector<IncludeDir> include_dirs_;
  Strings op_names_;
};

}  // namespace opl
