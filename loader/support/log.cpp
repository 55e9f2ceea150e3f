#include "support/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <set>

#include "support/settings.h"
#include "support/state_lock.h"

namespace opl {
namespace {

OplLogger callers_logger = nullptr;
void* callers_data = nullptr;

}  // namespace

void set_logger(OplLogger logger, void* user) {
  const StateLock lock;
  callers_logger = logger;
  callers_data = user;
}

void log(OplLogLevel level, const std::string& message) {
  // The state lock, unlike spdlog's own, is safe across a fork.
  const StateLock lock;
  const bool setting_applies = !setting("log").empty();
  if (callers_logger) callers_logger(callers_data, level, message.c_str(), setting_applies ? 1 : 0);
  if ((callers_logger && !setting_applies) || level < log_level()) return;
  static spdlog::logger* const logger = [] {
    auto* made = new spdlog::logger("oploader", std::make_shared<spdlog::sinks::stderr_sink_st>());
    made->set_pattern("%n %l: %v");
    made->set_level(spdlog::level::debug);
    return made;
  }();
  static_assert(OPL_LOG_DEBUG == SPDLOG_LEVEL_DEBUG && OPL_LOG_ERROR == SPDLOG_LEVEL_ERROR);
  logger->log(static_cast<spdlog::level::level_enum>(level), spdlog::string_view_t(message));
}

void warn_once(const std::string& topic, const std::string& message) {
  const StateLock lock;
  static auto* const topics = new std::set<std::string>;
  log(topics->insert(topic).second ? OPL_LOG_WARNING : OPL_LOG_DEBUG, message);
}

}  // namespace opl
