#pragma once

#include "store/entry_name.h"

namespace opl {

// Where code came from; or from Compilable on, why there is none.
enum class Origin { Library, Binary, Bundle, Cache, Loaded, Compiled, Compilable, Unavailable };

inline const char* origin_name(Origin origin) {
  constexpr const char* kNames[] = {"library", "binary",   "bundle",     "cache",
                                    "loaded",  "compiled", "compilable", "unavailable"};
  return kNames[static_cast<int>(origin)];
}

// A place that has artifacts. It does not judge them.
class Store {
 public:
  struct Listed {
    EntryName name;
    bool shipped;  // it was made to be used on other machines, whatever compiler and headers they have
  };

  virtual ~Store() = default;

  virtual Origin origin() const = 0;
  // Empty if it is not on disk.
  virtual fs::path folder() const = 0;
  virtual fs::path path(const EntryName& name) const = 0;

  // The builds of one thing, for every target and compiler, and from earlier sources too.
  virtual std::vector<Listed> list(const std::string& lineage) const = 0;
  // Fails with the reason, in words that can follow "it is".
  virtual Artifact read(const EntryName& name) const = 0;
  virtual void mark_used(const EntryName& /*name*/) const {}
};

}  // namespace opl
