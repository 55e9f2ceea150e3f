#include "client.h"
#include "support/process.h"
#include "terminal.h"

namespace opl::cli {

Exit create(const Options& options) {
  const fs::path folder = (user_path(options.folder) / "").lexically_normal().parent_path();
  std::string name = folder.filename();
  std::replace_if(
      name.begin(), name.end(), [](char c) { return !is_word_character(c) && c != '-'; }, '_');
  if (!is_identifier(replace_all(name, "-", "_"))) name = "ops_" + name;
  if (fs::exists(folder) && !(is_folder(folder) && list_folder(folder).empty()))
    fail(OPL_ARGUMENT_ERROR, folder, " exists already; choose another name");

  const fs::path from = shipped_file("template");
  for (const std::string& file : list_folder(from)) {
    write_file(folder / file, replace_all(read_file(from / file), "\"template\"", cat('"', name, '"')));
  }
  fs::copy_file(shipped_file("manifests/manifest.schema.json"), folder / "manifest.schema.json");
  const std::string path = options.folder.find('/') == std::string::npos ? "./" + options.folder : options.folder;
  print("Wrote ", join(list_folder(folder)), " in ", folder, ". To try it:\n  ",
        shell_text({"oploader", "verify", path}));
  return kSuccess;
}

}  // namespace opl::cli
