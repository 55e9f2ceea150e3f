#include "log.h"

#include <atomic>
#include <memory>

#include "errors.h"

namespace opl::python {
namespace {

struct Message {
  OplLogLevel level;
  std::string text;
  bool setting_applies;
  Message* next;  // in the queue, the one before it in time
};

std::atomic<Message*> latest{nullptr};

void queue(void* /*user*/, OplLogLevel level, const char* text, int setting_applies) {
  auto* message = new Message{level, text, setting_applies != 0, latest.load()};
  while (!latest.compare_exchange_weak(message->next, message)) {
  }
}

// A program that has not imported logging has not set it up, and importing it would treble the time of a start.
void deliver(const Message& message) {
  constexpr int kPythonLevelStep = 10;
  if (const nb::handle logging = imported_module("logging")) {
    const nb::object logger = logging.attr("getLogger")("oploader");
    if (nb::cast<bool>(logger.attr("hasHandlers")())) {
      logger.attr("log")(kPythonLevelStep * message.level, "%s", decode(message.text));
      return;
    }
  }
  if (message.level >= OPL_LOG_WARNING && !message.setting_applies)
    std::fprintf(stderr, "oploader %s: %s\n", message.level == OPL_LOG_WARNING ? "warning" : "error",
                 message.text.c_str());
}

Message* reversed(Message* list) {
  Message* result = nullptr;
  while (list) {
    Message* const rest = list->next;
    list->next = result;
    result = list;
    list = rest;
  }
  return result;
}

}  // namespace

void start_logging() { opl_set_logger(queue, nullptr); }

void flush_log() {
  if (!latest.load(std::memory_order_relaxed)) return;
  Message* first = reversed(latest.exchange(nullptr));
  const nb::error_scope pending;
  while (const std::unique_ptr<Message> message{first}) {
    first = message->next;
    try {
      deliver(*message);
    } catch (nb::python_error& error) {
      // A Ctrl-C that lands in a handler must still end the call.
      if (error.matches(PyExc_KeyboardInterrupt)) {
        PyErr_SetInterrupt();
      } else {
        error.discard_as_unraisable("logging for oploader");
      }
    } catch (abi::__forced_unwind&) {
      wait_for_exit();
    }
  }
}

}  // namespace opl::python
