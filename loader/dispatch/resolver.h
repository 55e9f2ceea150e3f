#pragma once

#include "dispatch/op_set.h"
#include "store/cache.h"

namespace opl {

enum class Origin { Library, Binary, Bundle, Cache, Compiled, Compilable, Unavailable };
const char* origin_name(Origin origin);

struct Resolution {
  Origin origin = Origin::Unavailable;
  fs::path path;
  // A line for each place that was looked at: what was there, and why it was passed over.
  Strings trace;
  // Inputs that have changed since a bundle or the cache got this variant.
  Strings changes;

  std::string trace_text() const;
  bool has_code() const { return origin < Origin::Compilable; }
};

// Finds a variant's code: in the bundles, in the cache, or by compiling. Calls, explain, inspect and warm all ask it.
class Resolver {
 public:
  enum class Purpose {
    Run,    // code that a present device can run
    Ahead,  // code for a target itself, not just code that it can run
  };
  struct Request {
    const Recipe& recipe;
    const Target& target;
    const Target& build;
    bool dry_run;
    // Given each candidate, best first, until it does not fail with OPL_NOT_AVAILABLE.
    std::function<void(const Artifact&, Origin, const fs::path&)> accept;
    Poll poll;
    // Asked once the turn to build has come: whether another thread has meanwhile made it needless.
    std::function<bool()> needless{};
  };

  // Takes its places from the settings, which the members below can then change.
  Resolver(OpSet& set, Purpose purpose);

  Resolution resolve(const Request& request);
  // Whether the JIT could build some impl of the op.
  bool can_compile(const LiveOp& op, const Target& target);

  std::vector<fs::path> bundles;
  std::optional<Cache> cache;
  bool stores_in_cache = true;
  std::string jit_off;  // the reason, if it is

 private:
  struct Compiler {
    std::optional<Toolchain> toolchain;
    std::string why_none;
  };

  const Compiler& compiler(const std::string& kind, const Target& build);
  void use_given_code(const Request& request, Resolution& result) const;
  bool search(const Request& request, const Shelf& shelf, Origin origin, const Toolchain* only,
              Resolution& result) const;
  void build(const Request& request, const Toolchain& toolchain, Resolution& result);

  OpSet& set_;
  Purpose purpose_;
  std::map<std::string, Compiler> compilers_;
};

// The error for a variant that resolved to nothing, with the command that would add it.
Error not_available(const OpSet& set, const Recipe& recipe, const Target& target, const Resolution& resolution);

}  // namespace opl
