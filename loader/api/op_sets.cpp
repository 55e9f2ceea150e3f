#include "api/boundary.h"

using namespace opl;

namespace {

OplOpSet* to_handle(Manifest manifest) { return reinterpret_cast<OplOpSet*>(new OpSet(std::move(manifest))); }

}  // namespace

OplStatus opl_load(const char* source, OplOpSet** set) {
  return at_boundary("", [&] {
    OplOpSet*& result = *required(set, "set");
    result = to_handle(Manifest::find(required(source, "source")));
  });
}

OplStatus opl_load_text(const char* manifest, const char* folder, OplOpSet** set) {
  // The current folder is no choice of the program's, and may hold anybody's files.
  const bool is_chosen = folder && fs::path(cat(folder, '/')).lexically_normal() != ".";
  return opl_load_text_with_bundle(manifest, folder, is_chosen ? cat(folder, "/bundle").c_str() : nullptr, set);
}

OplStatus opl_load_text_with_bundle(const char* manifest, const char* folder, const char* bundle, OplOpSet** set) {
  return at_boundary("", [&] {
    OplOpSet*& result = *required(set, "set");
    result = to_handle(Manifest::from_text(required(manifest, "manifest"), user_path(required(folder, "folder")),
                                           bundle ? user_path(bundle) : fs::path()));
  });
}

void opl_close(OplOpSet* set) { delete from_handle(set); }

const char* opl_set_name(const OplOpSet* set) { return set ? from_handle(set)->manifest().name().c_str() : nullptr; }

const char* opl_set_source(const OplOpSet* set) {
  return set ? from_handle(set)->manifest().origin().c_str() : nullptr;
}

const char* opl_set_op_name(const OplOpSet* set, size_t index) {
  const Strings* names = set ? &from_handle(set)->manifest().op_names() : nullptr;
  return names && index < names->size() ? (*names)[index].c_str() : nullptr;
}

OplStatus opl_find_op(OplOpSet* set, const char* name, const OplOp** op) {
  return at_boundary("", [&] {
    *required(op, "op") =
        reinterpret_cast<const OplOp*>(&from_handle(required(set, "set"))->op(required(name, "name")));
  });
}

const OplOpInfo* opl_op_info(const OplOp* op) { return op ? &from_handle(op)->info() : nullptr; }
