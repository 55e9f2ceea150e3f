#include <cstring>

#include "memory.h"
#include "op.h"
#include "tasks.h"
#include "torch_dispatcher.h"

namespace opl::python {
namespace {

// Paths come as bytes, since they need not be UTF-8.
const char* c_text(const nb::bytes& text) {
  if (std::strlen(text.c_str()) != text.size()) raise(OPL_ARGUMENT_ERROR, "a path or a setting holds a NUL character");
  return text.c_str();
}

nb::capsule own(OplOpSet* set) {
  return {set, [](void* pointer) noexcept { opl_close(static_cast<OplOpSet*>(pointer)); }};
}

OplOpSet* set_of(nb::handle handle) {
  return handle.is_none() ? nullptr : static_cast<OplOpSet*>(nb::cast<nb::capsule>(handle).data());
}

void add_functions(nb::module_& module) {
  using nb::arg;
  module.def("load", [](const nb::bytes& source) {
    OplOpSet* set = nullptr;
    check(opl_load(c_text(source), &set));
    return own(set);
  });
  module.def("load_text", [](const char* manifest, const nb::bytes& folder) {
    OplOpSet* set = nullptr;
    check(opl_load_text_with_bundle(manifest, c_text(folder), nullptr, &set));
    return own(set);
  });
  module.def("set_name", [](nb::handle set) { return opl_set_name(set_of(set)); });
  module.def("set_source", [](nb::handle set) { return nb::bytes(opl_set_source(set_of(set))); });
  module.def("op_names", [](nb::handle set) {
    nb::list names;
    while (const char* name = opl_set_op_name(set_of(set), names.size())) names.append(name);
    return names;
  });
  module.def("find_op", [](nb::handle source, const char* name) {
    const OplOp* op = nullptr;
    check(opl_find_op(set_of(source.attr("handle")), name, &op));
    return make_op(source, op);
  });
  module.def("show_call_as", show_call_as);
  module.def("configure", [](const char* name, const nb::bytes& value) {
    check(opl_configure(name, c_text(value)));
    flush_log();
  });
  module.def(
      "run_task",
      [](const char* task, nb::handle set, const char* options, nb::handle progress, nb::handle reference) {
        return run_task(task, set_of(set), options, progress, reference);
      },
      arg(), arg().none(), arg(), arg().none(), arg().none());
}

}  // namespace
}  // namespace opl::python

NB_MODULE(_core, module) {
  module.attr("version") = opl_version();
  opl::python::add_error_classes(module);
  opl::python::add_op_class(module);
  opl::python::add_memory_class(module);
  opl::python::add_torch_functions(module);
  opl::python::start_logging();
  opl::python::add_functions(module);
}
