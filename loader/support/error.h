#pragma once

#include <functional>
#include <stdexcept>
#include <string>

#include "oploader/types.h"
#include "support/text.h"

namespace opl {

class Error : public std::runtime_error {
 public:
  Error(OplStatus status, const std::string& message, bool lasts = false)
      : std::runtime_error(message), status_(status), lasts_(lasts) {}
  OplStatus status() const { return status_; }
  // Whether the same request is sure to fail again, as a syntax error is and a killed compiler is not.
  bool lasts() const { return lasts_; }

 private:
  OplStatus status_;
  bool lasts_;
};

// Not an Error, so that no code that passes over a failure also swallows a Ctrl-C.
struct Interrupted {};

// Called a few times a second during a wait. It ends the wait by throwing.
using Poll = std::function<void()>;

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(OplStatus status, const Parts&... parts) {
  throw Error(status, cat(parts...));
}

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail_for_good(OplStatus status, const Parts&... parts) {
  throw Error(status, cat(parts...), /*lasts=*/true);
}

// Runs `work`, putting `context` in front of the message of any Error.
template <class Work>
decltype(auto) in_context(std::string_view context, Work&& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error(error.status(), cat(context, ": ", error.what()), error.lasts());
  }
}

// For a C boundary: turns whatever `work` throws into a status, and gives its message to `report`.
template <class Work, class Report>
OplStatus catch_status(Work&& work, Report&& report) noexcept {
  try {
    work();
    return OPL_OK;
  } catch (const Error& error) {
    report(error.what());
    return error.status();
  } catch (const Interrupted&) {
    report("interrupted");
    return OPL_INTERRUPTED;
  } catch (const std::exception& error) {
    report(error.what());
    return OPL_SYSTEM_ERROR;
  }
}

}  // namespace opl
