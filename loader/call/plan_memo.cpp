#include "call/plan_memo.h"

namespace opl {

PlanMemo::Entry* PlanMemo::home(const Call& call) {
  const uint64_t hash = Geometry::hash(call);
  // Either of two places will do, or a few of a model's geometries would always drive each other out.
  const std::span pair = std::span(places_).subspan((hash >> 40) % (places_.size() / 2) * 2, 2);
  for (Place& place : pair) {
    if (place.hash != hash) continue;
    if (!place.entry) place.entry = std::make_unique<Entry>();
    return place.entry->in_use ? nullptr : place.entry.get();
  }
  std::swap(pair[0], pair[1]);
  pair[0].hash = hash;
  return nullptr;
}

PlanMemo::Entry& PlanMemo::spare() {
  for (const std::unique_ptr<Entry>& entry : spares_) {
    if (!entry->in_use) return *entry;
  }
  return *spares_.emplace_back(std::make_unique<Entry>());
}

}  // namespace opl
