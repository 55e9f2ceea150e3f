#include "call/overlap.h"

#include <algorithm>
#include <numeric>

namespace opl {
namespace {

// Decides whether a sum of terms, each a step times an integer within bounds, can equal a goal.
class BoundedSum {
 public:
  explicit BoundedSum(int64_t goal) : goal_(goal) {}

  void add(int64_t step, int64_t least, int64_t most) {
    if (step < 0) return add(-step, -most, -least);
    goal_ -= step * least;
    if (step == 0 || most == least) return;
    Term* const end = terms_ + count_;
    Term* const at = std::find_if(terms_, end, [&](const Term& term) { return term.step <= step; });
    if (at == end || at->step != step) {
      std::move_backward(at, end, end + 1);
      *at = {step, 0, 0, 0};
      ++count_;
    }
    at->most += most - least;
  }

  bool reachable() {
    terms_[count_] = {};
    for (int k = count_ - 1; k >= 0; --k) {
      terms_[k].reach = terms_[k + 1].reach + terms_[k].step * terms_[k].most;
      terms_[k].divisor = std::gcd(terms_[k + 1].divisor, terms_[k].step);
    }
    return search(0, goal_);
  }

 private:
  struct Term {
    int64_t step;
    int64_t most;
    int64_t reach;    // the largest sum of this and the smaller terms
    int64_t divisor;  // of all their sums
  };

  // With the largest step first, nested layouts leave one or two choices at each level.
  bool search(int k, int64_t goal) {
    const Term& term = terms_[k];
    if (goal == 0 || --budget_ < 0) return true;
    if (goal < 0 || goal > term.reach || goal % term.divisor != 0) return false;
    for (int64_t times = std::min(term.most, goal / term.step); times >= 0; --times) {
      const int64_t rest = goal - times * term.step;
      if (rest > terms_[k + 1].reach) break;
      if (search(k + 1, rest)) return true;
    }
    return false;
  }

  Term terms_[2 * OPL_MAX_RANK + 2];
  int count_ = 0;
  int64_t goal_;
  int64_t budget_ = 1 << 20;
};

}  // namespace

bool overlap(const Layout& a, const Layout& b, int64_t distance) {
  if (a.elements == 0 || b.elements == 0) return false;
  BoundedSum sum(distance);
  for (int k = 0; k < a.ndim; ++k) {
    if (a.shape[k] > 1) sum.add(a.strides[k] * a.element_bytes, 0, a.shape[k] - 1);
  }
  for (int k = 0; k < b.ndim; ++k) {
    if (b.shape[k] > 1) sum.add(b.strides[k] * b.element_bytes, 1 - b.shape[k], 0);
  }
  // Elements are aligned, so they can only meet at multiples of the smaller size.
  const int unit = std::min(a.element_bytes, b.element_bytes);
  sum.add(unit, 1 - b.element_bytes / unit, a.element_bytes / unit - 1);
  return sum.reachable();
}

bool overlaps_itself(const Layout& layout) {
  if (layout.is_dense()) return false;
  // Two different indices meet if their difference sums to nothing. `first` is where they first differ.
  for (int first = 0; first < layout.ndim; ++first) {
    if (layout.shape[first] == 1) continue;
    BoundedSum sum(0);
    sum.add(layout.strides[first], 1, layout.shape[first] - 1);
    for (int k = first + 1; k < layout.ndim; ++k) {
      if (layout.shape[k] > 1) sum.add(layout.strides[k], 1 - layout.shape[k], layout.shape[k] - 1);
    }
    if (sum.reachable()) return true;
  }
  return false;
}

bool same_elements(const Layout& a, const Layout& b) {
  if (a.ndim != b.ndim || a.element_bytes != b.element_bytes) return false;
  for (int k = 0; k < a.ndim; ++k) {
    if (a.shape[k] != b.shape[k] || (a.shape[k] > 1 && a.strides[k] != b.strides[k])) return false;
  }
  return true;
}

}  // namespace opl
