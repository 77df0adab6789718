// Error handlers, and the way from a C++ exception to them.
#include <cstdlib>
#include <cstring>

#include "library.hpp"

using namespace kiln::ceed;

namespace {

std::string compose(const char* file, int line, const char* function, const char* format,
                    va_list* arguments) {
  char* text = nullptr;
  if (vasprintf(&text, format, *arguments) < 0) text = nullptr;
  std::string message =
      fmt::format("{}:{} in {}(): {}", text_of(file), line, text_of(function), text_of(text));
  free(text);
  return message;
}

}  // namespace

CeedErrorHandler kiln::ceed::default_error_handler() {
  const std::string name = text_of(getenv("CEED_ERROR_HANDLER"));
  if (name == "exit") return CeedErrorExit;
  return name == "store" ? CeedErrorStore : CeedErrorAbort;
}

void kiln::ceed::refuse_with(int code, fmt::string_view format, fmt::format_args arguments) {
  throw Failure(code, fmt::vformat(format, arguments));
}

int kiln::ceed::report(const Object* object, const Caller& caller) noexcept {
  const auto pass_on = [&](int code, const char* message) {
    const char* folder_end = strrchr(caller.file, '/');
    CeedErrorImpl(object == nullptr ? nullptr : object->ceed,
                  folder_end == nullptr ? caller.file : folder_end + 1, caller.line,
                  caller.function, code, "%s", message);
    return code;
  };
  try {
    throw;
  } catch (const Failure& failure) {
    return pass_on(failure.code, failure.what());
  } catch (const Error& error) {
    const bool is_callers = error.kind() == ErrorKind::invalid_argument;
    return pass_on(is_callers ? CEED_ERROR_INCOMPATIBLE : CEED_ERROR_BACKEND, error.what());
  } catch (const std::exception& error) {
    return pass_on(CEED_ERROR_MAJOR, error.what());
  } catch (...) {
    return pass_on(CEED_ERROR_MAJOR, "a QFunction threw an exception");
  }
}

int CeedErrorImpl(Ceed ceed, const char* file, int line, const char* function, int code,
                  const char* format, ...) {
  const CeedErrorHandler handler = ceed == nullptr ? default_error_handler() : ceed->handler;
  va_list arguments;
  va_start(arguments, format);
  const int result = handler(ceed, file, line, function, code, format, &arguments);
  va_end(arguments);
  return result;
}

int CeedErrorReturn(Ceed ceed, const char* file, int line, const char* function, int code,
                    const char* format, va_list* arguments) {
  (void)ceed, (void)file, (void)line, (void)function, (void)format, (void)arguments;
  return code;
}

int CeedErrorStore(Ceed ceed, const char* file, int line, const char* function, int code,
                   const char* format, va_list* arguments) {
  std::string message = compose(file, line, function, format, arguments);
  if (ceed == nullptr) {
    fprintf(stderr, "%s\n", message.c_str());  // There is nowhere to store it.
  } else {
    ceed->message = std::move(message);
  }
  return code;
}

int CeedErrorAbort(Ceed ceed, const char* file, int line, const char* function, int code,
                   const char* format, va_list* arguments) {
  (void)ceed;
  CeedErrorStore(nullptr, file, line, function, code, format, arguments);
  abort();
}

int CeedErrorExit(Ceed ceed, const char* file, int line, const char* function, int code,
                  const char* format, va_list* arguments) {
  (void)ceed;
  exit(CeedErrorStore(nullptr, file, line, function, code, format, arguments));
}

int CeedSetErrorHandler(Ceed ceed, CeedErrorHandler handler) {
  return guard(ceed, [&] { ceed->handler = handler == nullptr ? CeedErrorAbort : handler; });
}

int CeedGetErrorMessage(Ceed ceed, const char** message) {
  return guard(ceed, [&] {
    put(message, ceed->message.empty() ? "No error message stored" : ceed->message.c_str());
  });
}

int CeedResetErrorMessage(Ceed ceed, const char** message) {
  return guard(ceed, [&] {
    ceed->message.clear();
    put(message, nullptr);
  });
}
