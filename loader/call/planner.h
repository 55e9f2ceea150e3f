// Takes a call through solve, select and bind, and finds the code in between.
#pragma once

#include "call/plan.h"
#include "call/select.h"
#include "resolve/request.h"

namespace opl {

enum class Intent {
  Call,
  Prepare,  // loads the code even if the call would launch nothing
  Look,     // builds and loads nothing
};

// What came of looking for code, for whoever must tell.
struct CodeSearch {
  struct Found {
    Variant variant;
    const Kernel* kernel;  // if it is loaded; else `resolution` says where it is
    Resolution resolution;
  };

  std::map<const Route*, Error> passed_over;  // optional impls that fit and have no code
  const Route* chosen = nullptr;
  std::vector<Found> found;  // for its steps; only with Intent::Look
};

class Planner {
 public:
  // Solves the call. `new_alignments` are as for a Solution.
  Planner(const Call& call, Intent intent, Plan& plan, std::span<const int64_t> new_alignments = {});

  // Plans it on the first impl that fits, and fails if none does.
  void run();
  // The same among some of the placement's routes. False if none fits.
  bool try_routes(std::span<const Route> routes);

  const Placement& placement() const { return placement_; }
  Solution& solution() { return solution_; }
  const CodeSearch& search() const { return search_; }

 private:
  void list_tensors();
  void plan_checks();
  // These return the error of code that cannot be had.
  std::optional<Error> plan_steps(const Choice& choice);
  std::optional<Error> plan_step(const Route& route, const StepRoute& step_route);
  std::optional<Error> look_for(const Route& route, const Variant& variant);
  void plan_memory(const Impl& impl);

  const Call& call_;
  const Op& op_;
  Intent intent_;
  Plan& plan_;
  const Placement& placement_;
  Solution solution_;
  CodeSearch search_;
  bool writes_elements_ = false;
};

}  // namespace opl
