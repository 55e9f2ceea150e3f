#include "api/boundary.h"

#include <cstdlib>
#include <new>
#include "support/log.h"

namespace opl {
namespace {

thread_local std::string last_error;

}  // namespace

void set_last_error(std::string_view subject, const char* message) {
  last_error = subject.empty() ? message : cat(subject, ": ", message);
}

void WholeCaller::complete(const OplCaller* given) {
  constexpr size_t kFirstReleasedSize = offsetof(OplCaller, reference) + sizeof(OplCaller::reference);
  if (given && given->size < kFirstReleasedSize)
    fail(OPL_ARGUMENT_ERROR, "the caller's size is not set to sizeof(OplCaller)");
  completed_ = {};
  if (given) std::memcpy(&completed_, given, given->size);
  whole_ = &completed_;
}

char* copy_text(const std::string& text) {
  char* copy = strdup(text.c_str());
  if (!copy) throw std::bad_alloc();
  return copy;
}

}  // namespace opl

const char* opl_version() { return OPL_VERSION; }
const char* opl_last_error() { return opl::last_error.c_str(); }
void opl_set_logger(OplLogger logger, void* user) { opl::set_logger(logger, user); }
void opl_free(char* text) { std::free(text); }

OplDType opl_dtype_named(const char* name) {
  const std::optional<opl::DType> dtype = opl::find_dtype(name ? name : "");
  return dtype ? dtype->dlpack() : OplDType{};
}

const char* opl_dtype_name(OplDType dtype) { return opl::DType::of(dtype).framework_name(); }
