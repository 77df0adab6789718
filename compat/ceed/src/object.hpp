#pragma once
#include <fmt/core.h>

#include <atomic>
#include <stdexcept>
#include <string>
#include <utility>

#include "ceed/backend.h"

/// What every handle points at. One that belongs to no `Ceed` is a stand-in, such as
/// `CEED_VECTOR_NONE`, and lives for ever.
struct CeedObject_private {
  explicit CeedObject_private(Ceed owner);
  CeedObject_private(const CeedObject_private&) = delete;
  CeedObject_private& operator=(const CeedObject_private&) = delete;
  virtual ~CeedObject_private();

  /// The text of a view, before it is indented by `tabs`.
  [[nodiscard]] virtual std::string describe() = 0;
  /// Throws if the caller still holds something that would dangle.
  virtual void check_unlocked() const {}

  [[nodiscard]] bool is_stand_in() const noexcept { return ceed == nullptr; }
  void retain() noexcept { ++references; }
  void release() noexcept {
    if (!is_stand_in() && --references == 0) delete this;
  }

  Ceed ceed;
  bool retains_ceed;  ///< False for a `Ceed` and what it keeps for itself.
  std::atomic<int> references = 1;
  int tabs = 0;
};

namespace kiln::ceed {

using Object = CeedObject_private;

/// A counted reference. It converts to the handle.
template <class T>
class Ref {
 public:
  Ref(T* object = nullptr) noexcept : object_(object) {
    if (object_ != nullptr) object_->retain();
  }
  Ref(const Ref& other) noexcept : Ref(other.object_) {}
  Ref(Ref&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_ != nullptr) object_->release();
  }

  operator T*() const noexcept { return object_; }
  T* operator->() const noexcept { return object_; }
  /// A further reference, for the caller to destroy.
  [[nodiscard]] T* share() const noexcept {
    if (object_ != nullptr) object_->retain();
    return object_;
  }

 private:
  T* object_;
};

template <class T, class... Arguments>
[[nodiscard]] Ref<T> make(Arguments&&... arguments) {
  Ref<T> made(new T(std::forward<Arguments>(arguments)...));
  --made->references;
  return made;
}

/// A refusal, with the code that the C function returns.
struct Failure : std::runtime_error {
  Failure(int error_code, const std::string& message) : runtime_error(message), code(error_code) {}
  int code;
};

[[noreturn]] void refuse_with(int code, fmt::string_view format, fmt::format_args arguments);

template <class... Arguments>
void check(bool condition, int code, fmt::format_string<const Arguments&...> format,
           const Arguments&... arguments) {
  if (!condition) refuse_with(code, format, fmt::make_format_args(arguments...));
}

/// Throws if `object` is null or a stand-in.
void check_real(const Object* object, const char* what = "the first handle");

/// Where an error is said to come from: by default, the function that makes one of these.
struct Caller {
  explicit Caller(const char* function_name = __builtin_FUNCTION(),
                  const char* file_name = __builtin_FILE(), int line_number = __builtin_LINE())
      : function(function_name), file(file_name), line(line_number) {}
  const char* function;
  const char* file;
  int line;
};

/// Passes the exception in flight to the error handler, and gives its code.
int report(const Object* object, const Caller& caller) noexcept;

/// The body of a C function that has no object.
template <class Body>
int guard(const Body& body, const Caller& caller = Caller()) noexcept {
  try {
    body();
    return CEED_ERROR_SUCCESS;
  } catch (...) {
    return report(nullptr, caller);
  }
}

/// The body of a C function of `object`.
template <class Body>
int guard(const Object* object, const Body& body, const Caller& caller = Caller()) noexcept {
  try {
    check_real(object);
    body();
    return CEED_ERROR_SUCCESS;
  } catch (...) {
    return report(object, caller);
  }
}

/// Stores a result, unless the caller passed null to decline it.
template <class T, class Value>
void put(T* result, const Value& value) {
  if (result != nullptr) *result = static_cast<T>(value);
}

/// `text` with two spaces for each tab before every line.
[[nodiscard]] std::string indented(const std::string& text, int tabs);

/// A C string that may be null.
[[nodiscard]] inline std::string text_of(const char* text) { return text == nullptr ? "" : text; }

}  // namespace kiln::ceed

/// Defines the C function that gives `expression`, of the object `self`.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define KILN_GETTER(Type, Name, Result, expression)                               \
  int Type##Name(Type self, Result* result) {                                     \
    return kiln::ceed::guard(self, [&] { kiln::ceed::put(result, expression); }); \
  }
// NOLINTEND(bugprone-macro-parentheses)
