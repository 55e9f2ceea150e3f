#include "resolve/request.h"

namespace opl {

void Resolution::note(std::string place, const std::string& text) {
  place.resize(8, ' ');
  trace.push_back(place + text);
}

std::string Resolution::try_offer(const Offer& offer, const Accept& accept) {
  try {
    accept(offer);
  } catch (const Error& error) {
    if (error.status() != OPL_NOT_AVAILABLE) throw;
    if (offer.origin == Origin::Bundle) unloadable.push_back(offer.path);
    return cat("its ", offer.artifact.target, " code does not load: ", error.what());
  }
  origin = offer.origin;
  return "";
}

std::string Resolution::trace_text() const { return trace.empty() ? "" : "\n  " + join(trace, "\n  "); }

}  // namespace opl
