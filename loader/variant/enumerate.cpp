#include "variant/enumerate.h"

#include <algorithm>
#include <set>

#include "support/error.h"

namespace opl {
namespace {

constexpr int64_t kMostCombinations = int64_t{1} << 24;
constexpr size_t kMostVariants = 65536;

// The values of a slot that can only have a few.
std::vector<std::pair<int64_t, int64_t>> closed_domain(const Op& op, const Slot& slot) {
  if (slot.kind == Slot::Kind::Has) return {{op.arguments[slot.argument].optional ? 0 : 1, 1}};
  std::vector<std::pair<int64_t, int64_t>> ranges;
  if (slot.kind == Slot::Kind::Alignment) {
    for (int64_t bytes = 1; bytes <= op.alignment; bytes *= 2) ranges.emplace_back(bytes, bytes);
  } else if (slot.kind == Slot::Kind::Scalar) {
    const Argument& argument = op.arguments[slot.argument];
    if (argument.dtype == kBool) ranges.emplace_back(0, 1);
    if (!argument.choices.empty()) ranges.emplace_back(0, std::ssize(argument.choices) - 1);
  }
  return ranges;
}

class Enumerator {
 public:
  Enumerator(const Op& op, const Impl& impl, const Step& step) : op_(op), impl_(impl), step_(step), values_(op.slots) {}

  Enumeration run(const OplFacts& facts) {
    choose_axes();
    set_device_facts(op_, facts, values_);
    visit(0);
    Enumeration result;
    for (const std::vector<int64_t>& values : found_) result.variants.push_back({&op_, &step_, values});
    for (const int constant : step_.constants) describe_gap(constant, result.gaps);
    return result;
  }

 private:
  const Prebuild* axis_of(int slot) const {
    const auto found =
        std::find_if(axes_.begin(), axes_.end(), [&](const Prebuild& axis) { return axis.slot == slot; });
    return found == axes_.end() ? nullptr : &*found;
  }

  void choose_axes() {
    SlotSet needed;
    for (const int constant : step_.constants) {
      needed.set(constant);
      const auto listed = [&](const Prebuild& prebuild) { return prebuild.slot == constant; };
      if (std::none_of(step_.prebuild.begin(), step_.prebuild.end(), listed)) {
        needed |= slots_read(op_.slots[constant].definition, op_.slots);
      }
    }
    for (const TypeVariable& type : op_.types) needed.set(type.slot);
    for (const Prebuild& prebuild : step_.prebuild) {
      if (needed[prebuild.slot]) axes_.push_back(prebuild);
    }
    for (const TypeVariable& type : op_.types) {
      if (axis_of(type.slot)) continue;
      axes_.push_back({type.slot, {}});
      for (const DType dtype : type.dtypes) axes_.back().ranges.emplace_back(dtype.id, dtype.id);
    }
    for (int slot = 0; slot < std::ssize(op_.slots); ++slot) {
      if (!needed[slot] || axis_of(slot)) continue;
      if (auto ranges = closed_domain(op_, op_.slots[slot]); !ranges.empty())
        axes_.push_back({slot, std::move(ranges)});
    }
    double combinations = 1;
    for (const Prebuild& axis : axes_) {
      double count = 0;
      for (const auto& [first, last] : axis.ranges) count += static_cast<double>(last) - static_cast<double>(first) + 1;
      combinations *= count;
    }
    if (combinations > kMostCombinations) {
      fail(OPL_MANIFEST_ERROR, "prebuild: more than the limit of ", kMostCombinations,
           " combinations; list the constants' values instead");
    }
  }

  void visit(size_t axis) {
    if (axis == axes_.size()) return consider();
    const SlotSet before = values_.known_slots();
    for (const auto& [first, last] : axes_[axis].ranges) {
      for (int64_t offset = 0; offset <= last - first; ++offset) {
        values_.keep_only(before);
        values_.set(axes_[axis].slot, first + offset);
        visit(axis + 1);
      }
    }
  }

  void consider() {
    const auto ruled_out = [&](const Expression& condition) { return values_.try_evaluate(condition) == 0; };
    try {
      if (ruled_out(impl_.when) || ruled_out(step_.when) ||
          std::any_of(op_.require.begin(), op_.require.end(), ruled_out))
        return;
      bool complete = true;
      for (const int constant : step_.constants) {
        if (values_.try_slot(constant)) continue;
        undetermined_.set(constant);
        complete = false;
      }
      if (complete) found_.insert(Variant::of(op_, step_, values_).values);
    } catch (const Error&) {
      return;  // A call with these values would be refused in the same way.
    }
    if (found_.size() > kMostVariants)
      fail(OPL_MANIFEST_ERROR, "prebuild: more than the limit of ", kMostVariants, " variants");
  }

  void describe_gap(int constant, Strings& gaps) const {
    const Slot& slot = op_.slots[constant];
    const std::string start = cat(step_.entry, ": the constant ", slot.name, " (", slot.definition.text, ") ");
    if (undetermined_[constant]) gaps.push_back(start + "is not covered by prebuild");
    const Prebuild* listed = axis_of(constant);
    if (!listed) return;
    std::vector<int64_t> missing = slot.definition.outcomes();
    for (const auto& range : listed->ranges) {
      std::erase_if(missing, [&](int64_t value) { return value >= range.first && value <= range.second; });
    }
    if (!missing.empty())
      gaps.push_back(cat(start, "can also be ", join(missing, " or "), ", which prebuild does not list"));
  }

  const Op& op_;
  const Impl& impl_;
  const Step& step_;
  Values values_;
  std::vector<Prebuild> axes_;
  std::set<std::vector<int64_t>> found_;
  SlotSet undetermined_;
};

}  // namespace

Enumeration enumerate_variants(const Op& op, const Impl& impl, const Step& step, const OplFacts& facts) {
  return Enumerator(op, impl, step).run(facts);
}

}  // namespace opl
