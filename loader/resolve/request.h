// What a resolver is asked, and what it answers.
#pragma once

#include <functional>

#include "build/compile.h"
#include "resolve/admit.h"

namespace opl {

// Anything that has a key and can be built.
struct Subject {
  std::string label;
  std::string key;
  std::string lineage;
  std::string aliases;
  std::string kind;             // chooses among the plugin's compilers
  std::vector<fs::path> roots;  // where its dependencies' paths start
  // The inputs that differ from those of an artifact of its lineage; none if that was something else's.
  std::function<Strings(const Artifact&)> changes_since;
  std::function<Artifact(const BuildOrder&, const Poll&)> build;
};

struct Offer {
  const Artifact& artifact;
  EntryName name;
  Origin origin;
  fs::path path;
};

// Takes the code, or fails with OPL_NOT_AVAILABLE to be offered the next best.
using Accept = std::function<void(const Offer&)>;

struct Resolution {
  Origin origin = Origin::Unavailable;
  // A line for each place that was looked at: what was there, and why it was passed over.
  Strings trace;
  // Inputs that have changed since a store got this subject.
  Strings changes;
  // Shipped files that are right for the target, but that this machine cannot load.
  std::vector<fs::path> unloadable;

  void note(std::string place, const std::string& text);
  // Sets the origin if the offer is accepted, and otherwise returns why it was not.
  std::string try_offer(const Offer& offer, const Accept& accept);
  std::string trace_text() const;
  bool has_code() const { return origin < Origin::Compilable; }
};

}  // namespace opl
