#include "cuda/look_alike.h"

#include "support/error.h"

namespace opl::plugin::cuda {
namespace {

bool is_look_alike(const fs::path& file) {
  const std::string name = file.filename();
  return name.find("xpu") != std::string::npos || name.find("kunlun") != std::string::npos;
}

}  // namespace

fs::path find_look_alike(const std::string& name) {
  std::vector<fs::path> places{loaded_library(name)};
  for (const fs::path folder : split(environment("LD_LIBRARY_PATH"), ':')) places.push_back(folder / name);
  for (const fs::path& place : places) {
    if (is_file(place)) return is_look_alike(fs::canonical(place)) ? fs::canonical(place) : "";
  }
  return "";
}

Library open_genuine(const std::string& name, const char* symbol) {
  fs::path file = find_look_alike(name);
  if (file.empty()) {
    Library library(name);
    file = library_of(library.get(symbol));
    if (!is_look_alike(file) && !library.find("xpu_device_count")) return library;
  }
  fail(OPL_NOT_AVAILABLE, file, " is Kunlunxin's look-alike");
}

}  // namespace opl::plugin::cuda
