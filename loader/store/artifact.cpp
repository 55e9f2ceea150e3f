#include "store/artifact.h"

#include <cstring>

#include "store/variant_json.h"
#include "support/hash.h"

namespace opl {
namespace {

constexpr std::string_view kMagic = "oploader artifact ";
constexpr int kVersion = 2;

std::string_view take_line(std::string_view& bytes) {
  const size_t end = bytes.find('\n');
  if (end == std::string_view::npos) fail(OPL_SYSTEM_ERROR, "damaged: it is cut short");
  const std::string_view line = bytes.substr(0, end);
  bytes.remove_prefix(end + 1);
  return line;
}

std::string take_section(std::string_view& bytes, const Json& size_member) {
  const auto size = json_integer<uint32_t>(size_member, OPL_SYSTEM_ERROR);
  if (size > bytes.size()) fail(OPL_SYSTEM_ERROR, "damaged: it is cut short");
  std::string section(bytes.substr(0, size));
  bytes.remove_prefix(size);
  return section;
}

}  // namespace

Inputs Artifact::inputs() const {
  try {
    return parse_json(inputs_text, OPL_SYSTEM_ERROR).get<Inputs>();
  } catch (const Json::exception& error) {
    fail(OPL_SYSTEM_ERROR, "damaged: ", error.what());
  }
}

void Artifact::set_inputs(const Inputs& inputs) { inputs_text = json_text(inputs); }

Artifact Artifact::for_shipping() const {
  Artifact shipped = *this;
  shipped.build_target.clear();
  shipped.system_dependencies.reset();
  shipped.aliases.clear();
  return shipped;
}

std::string Artifact::encode() const {
  Json header = variant_json(variant);
  header.update({{"key", key},
                 {"target", target},
                 {"toolchain", toolchain},
                 {"compiler", compiler},
                 {"code_version", code_version},
                 {"build_target", build_target},
                 {"aliases", aliases},
                 {"source_dependencies", source_dependencies.size()},
                 {"label", label},
                 {"metadata", metadata},
                 {"oploader", OPL_VERSION}});
  if (system_dependencies) header["system_dependencies"] = system_dependencies->size();
  if (variables) header["variables"] = *variables;
  if (signature) {
    header["signature"] = Json::array();
    for (const OplParamType& type : *signature) header["signature"].push_back({type.code, type.flags, type.bytes});
  }
  const std::string body =
      cat(json_text(header), '\n', inputs_text, '\n', source_dependencies, system_dependencies.value_or(""), code);
  return cat(kMagic, kVersion, '\n', digest(body), '\n', body);
}

Artifact Artifact::decode(std::string_view bytes) {
  if (!bytes.starts_with(kMagic))
    fail(OPL_SYSTEM_ERROR, bytes.empty() ? "damaged: it is empty" : "damaged: it does not start like an artifact");
  const int64_t version = parse_integer(take_line(bytes).substr(kMagic.size())).value_or(0);
  if (version < 1) fail(OPL_SYSTEM_ERROR, "damaged: it has no format version");
  if (version > kVersion)
    fail(OPL_SYSTEM_ERROR, "in format ", version, ", which needs a newer oploader than " OPL_VERSION);
  if (const std::string_view checksum = take_line(bytes); checksum != digest(bytes)) {
    fail(OPL_SYSTEM_ERROR, "damaged: its checksum does not match");
  }
  const Json header = parse_json(take_line(bytes), OPL_SYSTEM_ERROR);
  Artifact artifact;
  artifact.inputs_text = take_line(bytes);
  try {
    artifact.variant = variant_from_json(header);
    header.at("key").get_to(artifact.key);
    header.at("target").get_to(artifact.target);
    header.at("toolchain").get_to(artifact.toolchain);
    header.at("compiler").get_to(artifact.compiler);
    header.at(version == 1 ? "jit_for" : "build_target").get_to(artifact.build_target);
    header.at("label").get_to(artifact.label);
    header.at("metadata").get_to(artifact.metadata);
    if (version > 1) {
      artifact.code_version = json_integer<uint32_t>(header.at("code_version"), OPL_SYSTEM_ERROR);
      header.at("aliases").get_to(artifact.aliases);
      artifact.source_dependencies = take_section(bytes, header.at("source_dependencies"));
      if (header.contains("system_dependencies"))
        artifact.system_dependencies = take_section(bytes, header["system_dependencies"]);
      if (header.contains("variables")) artifact.variables = header["variables"].get<VariableUses>();
    }
    if (header.contains("signature")) {
      artifact.signature.emplace();
      for (const Json& type : header["signature"]) {
        artifact.signature->push_back({json_integer<uint8_t>(type.at(0), OPL_SYSTEM_ERROR),
                                       json_integer<uint8_t>(type.at(1), OPL_SYSTEM_ERROR),
                                       json_integer<uint16_t>(type.at(2), OPL_SYSTEM_ERROR)});
      }
    }
  } catch (const Json::exception& error) {
    fail(OPL_SYSTEM_ERROR, "damaged: ", error.what());
  }
  artifact.code = bytes;
  return artifact;
}

}  // namespace opl
