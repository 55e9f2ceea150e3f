#include "runtime/op_set.h"

#include <numeric>

#include "support/settings.h"
#include "support/state_lock.h"

namespace opl {
namespace {

using Form = Argument::Form;

OplValueKind value_kind(Form form) {
  if (form == Form::Tensor) return OPL_VALUE_TENSOR;
  if (form == Form::Integer) return OPL_VALUE_INT;
  return form == Form::Real ? OPL_VALUE_FLOAT : OPL_VALUE_TEXT;
}

uint64_t mix(uint64_t sum, int64_t value) { return sum * 31 + static_cast<uint64_t>(value); }

}  // namespace

LiveOp::LiveOp(OpSet& set, Op model)
    : set_(set), model_(std::move(model)), serial_(++Runtime::get().serial), default_dtypes_(model_.passed_count) {
  for (int i = 0; i < model_.passed_count; ++i) {
    const Argument& argument = model_.arguments[i];
    OplArgumentInfo info{argument.name.c_str(), argument.declaration.c_str(), value_kind(argument.form), 0,
                         argument.default_value};
    if (argument.written()) info.flags |= OPL_ARGUMENT_WRITTEN;
    if (argument.role == Argument::Role::Output) info.flags |= OPL_ARGUMENT_OUTPUT;
    if (argument.dtype == kBool) info.flags |= OPL_ARGUMENT_BOOL;
    if (info.kind == OPL_VALUE_TEXT && argument.default_value.kind != OPL_VALUE_OMITTED) {
      const int64_t number = argument.default_value.as.integer;
      if (argument.form == Form::Type) default_dtypes_[i] = DType{number}.name();
      info.default_value.kind = OPL_VALUE_TEXT;
      info.default_value.as.text =
          argument.form == Form::Type ? default_dtypes_[i].c_str() : argument.choices[number].c_str();
    }
    argument_infos_.push_back(info);
  }
  info_ = {model_.name.c_str(), model_.doc.c_str(), argument_infos_.data(), argument_infos_.size()};
}

const Placement* LiveOp::find_placement(OplDevice tensors, std::string_view backend) const {
  return placements_.find([&](const Placement& placement) {
    return placement.tensors.type == tensors.type && placement.tensors.id == tensors.id && placement.backend == backend;
  });
}

const Placement& LiveOp::place(OplDevice tensors, std::string_view backend) const {
  if (const Placement* found = find_placement(tensors, backend)) return *found;
  const Device device =
      Runtime::get().plugins.for_tensors(tensors.type, backend, backends_of(model_)).device(tensors.id);
  Placement placement{tensors, std::string(backend), device, routes(device.target)};
  const StateLock lock;
  const Placement* found = find_placement(tensors, backend);
  return found ? *found : placements_.add(std::move(placement));
}

const Placement& LiveOp::place(const Device& device) const {
  const Plugin& plugin = *device.target.plugin;
  std::string reason;
  const bool unambiguous = plugin.claim(plugin.device_type(), reason) == OPL_CLAIM_YES;
  return place({plugin.device_type(), device.ordinal}, unambiguous ? "" : plugin.name());
}

std::vector<Route> LiveOp::routes(const Target& target) const {
  return in_context(set_.manifest().where(model_.name), [&] { return find_routes(model_, target); });
}

AppendList<Loaded>& LiveOp::bucket(const Step& step, uint64_t sum_of_values) const {
  return loaded_[(mix(sum_of_values, step.number) * 0x9E3779B97F4A7C15 >> 32) % loaded_.size()];
}

const Loaded* LiveOp::find_loaded(const Placement& placement, const Step& step, Values& values) const {
  uint64_t sum = 0;
  for_each_variant_slot(model_, step, [&](int slot) {
    sum = mix(sum, values.known(slot) ? values[slot] : values.evaluate(model_.slots[slot].definition));
    values.try_slot(slot);
  });
  return bucket(step, sum).find([&](const Loaded& loaded) {
    bool same =
        loaded.variant.step == &step && loaded.placement == &placement && (loaded.kernel || loaded.epoch == epoch);
    size_t i = 0;
    for_each_variant_slot(model_, step, [&](int slot) { same = same && loaded.variant.values[i++] == values[slot]; });
    return same;
  });
}

const Loaded& LiveOp::remember(Loaded loaded) const {
  const std::vector<int64_t>& values = loaded.variant.values;
  AppendList<Loaded>& list =
      bucket(*loaded.variant.step, std::accumulate(values.begin(), values.end(), uint64_t{0}, mix));
  return list.add(std::move(loaded));
}

const LiveOp& OpSet::op(const std::string& name) {
  const StateLock lock;
  const auto found = ops_.find(name);
  if (found != ops_.end()) return *found->second;
  return *ops_.emplace(name, std::make_unique<LiveOp>(*this, manifest_.parse_op(name))).first->second;
}

Recipe OpSet::recipe(const Variant& variant) {
  try {
    return {variant, sources_};
  } catch (const Error& error) {
    throw Error(error.status(), cat(manifest_.where(variant.op->name), ": ", error.what()), error.lasts());
  }
}

std::vector<fs::path> OpSet::bundle_folders() const {
  std::vector<fs::path> folders = path_setting("bundle_path");
  if (!manifest_.bundle().empty()) folders.push_back(manifest_.bundle());
  for (const fs::path& packages : path_setting("package_path")) {
    const fs::path added = packages / "oploader_bundles" / manifest_.name();
    for (const std::string& name : list_folder(added)) folders.push_back(added / name);
  }
  return folders;
}

}  // namespace opl
