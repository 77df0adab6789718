#pragma once
// The macros that hand code both to the host's compiler and, as text, to Kiln's.
#include <array>
#include <span>
#include <tuple>
#include <type_traits>

#include "kiln/view.hpp"

namespace kiln::detail {

/// Its address tells translation units apart, since a body sees the declarations of its own alone.
[[maybe_unused]] static char translation_unit;

/// Text that a macro kept, and where.
struct Excerpt {
  const char* text;
  const char* file;
  int line;
  const char* unit;
};

/// A type or an integer constant that a body names.
struct TemplateArgument {
  const TypeInfo* type = nullptr;
  bool is_value = false;
  Index value = 0;
};

template <Plain T>
constexpr TemplateArgument template_argument() {
  return {&type_info<std::remove_const_t<T>>};
}

template <auto Value>
constexpr TemplateArgument template_argument() {
  static_assert(Integer<decltype(Value)> || std::is_enum_v<decltype(Value)>,
                "list types and integer constants here, and capture other values");
  return {&type_info<std::remove_const_t<decltype(Value)>>, true, static_cast<Index>(Value)};
}

/// One use of `KILN_LAMBDA`.
struct Site {
  Excerpt body;
  const char* capture_names;
  const char* template_names;
  std::array<TemplateArgument, 8> template_arguments;
  int id = 0;  ///< Given at its first launch.
};

/// One use of `KILN_DECLARE`. Bodies can see it for as long as it lives.
class Declaration {
 public:
  /// `scope` is the signature of a type in the same namespace.
  Declaration(const Excerpt& excerpt, const char* scope) noexcept;
  ~Declaration();
  Declaration(const Declaration&) = delete;
  Declaration& operator=(const Declaration&) = delete;
};

/// A captured view or value.
struct Capture {
  const ViewState* view;
  const void* value;
  const TypeInfo* type;
  bool is_const;
};

template <class T, int Rank>
Capture capture(const View<T, Rank>* view) {
  return {view->state().get(), nullptr, &type_info<std::remove_const_t<T>>, std::is_const_v<T>};
}

template <Plain T>
Capture capture(const T* value) {
  return {nullptr, value, &type_info<T>, true};
}

template <class T>
concept Capturable = requires(const T* value) {
  capture(value);
};

/// What `KILN_LAMBDA` gives. `Lambda` is the type of the body as the host compiled it.
template <class Lambda, class... Captures>
struct Body {
  static_assert((Capturable<Captures> && ...),
                "a body captures views, numbers and plain structs, and no pointers or arrays");

  [[nodiscard]] std::array<Capture, sizeof...(Captures)> list() const {
    return std::apply(
        [](const Captures&... each) {
          return std::array<Capture, sizeof...(Captures)>{capture(&each)...};
        },
        captures);
  }

  Site* site;
  std::tuple<Captures...> captures;
};

template <class Lambda>
Lambda* type_of(const Lambda& /*lambda*/) {
  return nullptr;
}

template <class Lambda, class... Captures>
Body<Lambda, Captures...> make_body(Site* site, Lambda* /*type*/, const Captures&... captures) {
  return {site, std::tuple<Captures...>(captures...)};
}

}  // namespace kiln::detail

// NOLINTBEGIN(bugprone-macro-parentheses)

/// The body of a parallel pattern: `KILN_LAMBDA((a, x, y), (int i) { y(i) += a * x(i); })`.
/// It copies what the first list names. docs/patterns.md says what it may hold.
#define KILN_LAMBDA(captures, ...) KILN_TEMPLATE_LAMBDA((), captures, __VA_ARGS__)

/// The same for a body that names up to eight template parameters, local aliases or integer
/// constants: `KILN_TEMPLATE_LAMBDA((T, N), (x), (int i) { T sums[N]; ... })`.
#define KILN_TEMPLATE_LAMBDA(parameters, captures, ...)                                          \
  ::kiln::detail::make_body(                                                                     \
      [] {                                                                                       \
        static ::kiln::detail::Site kiln_site{KILN_DETAIL_EXCERPT(__VA_ARGS__),                  \
                                              KILN_DETAIL_TEXT(captures),                        \
                                              KILN_DETAIL_TEXT(parameters),                      \
                                              {{KILN_DETAIL_EACH parameters}}};                  \
        return &kiln_site;                                                                       \
      }(),                                                                                       \
      KILN_DETAIL_QUIET(true ? nullptr                                                           \
                             : ::kiln::detail::type_of([KILN_DETAIL_LIST captures] __VA_ARGS__)) \
          KILN_DETAIL_MORE captures)

/// At namespace scope: functions, structs, aliases, enums and constants for both host and bodies.
#define KILN_DECLARE(...) KILN_DETAIL_DECLARE(__COUNTER__, __VA_ARGS__)

#define KILN_DETAIL_DECLARE(number, ...)                                                \
  __VA_ARGS__                                                                           \
  static const ::kiln::detail::Declaration KILN_DETAIL_JOIN(kiln_declaration_, number)( \
      KILN_DETAIL_EXCERPT(__VA_ARGS__),                                                 \
      ::kiln::detail::signature_of<struct KILN_DETAIL_JOIN(kiln_scope_, number)>());

#define KILN_DETAIL_EXCERPT(...) \
  { #__VA_ARGS__, __FILE__, __LINE__, &::kiln::detail::translation_unit }
#define KILN_DETAIL_TEXT(...) #__VA_ARGS__
#define KILN_DETAIL_JOIN(a, b) a##b
#define KILN_DETAIL_LIST(...) __VA_ARGS__
#define KILN_DETAIL_MORE(...) __VA_OPT__(, ) __VA_ARGS__

// A kernel needs its constants captured, though the host's lambda does not.
#ifdef __clang__
#define KILN_DETAIL_QUIET(...)                                                                     \
  _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wunused-lambda-capture\"") \
      __VA_ARGS__ _Pragma("clang diagnostic pop")
#else
#define KILN_DETAIL_QUIET(...) __VA_ARGS__
#endif

#define KILN_DETAIL_EACH(...) __VA_OPT__(KILN_DETAIL_1(__VA_ARGS__))
#define KILN_DETAIL_1(a, ...) KILN_DETAIL_8(a) __VA_OPT__(, KILN_DETAIL_2(__VA_ARGS__))
#define KILN_DETAIL_2(a, ...) KILN_DETAIL_8(a) __VA_OPT__(, KILN_DETAIL_3(__VA_ARGS__))
#define KILN_DETAIL_3(a, ...) KILN_DETAIL_8(a) __VA_OPT__(, KILN_DETAIL_4(__VA_ARGS__))
#define KILN_DETAIL_4(a, ...) KILN_DETAIL_8(a) __VA_OPT__(, KILN_DETAIL_5(__VA_ARGS__))
#define KILN_DETAIL_5(a, ...) KILN_DETAIL_8(a) __VA_OPT__(, KILN_DETAIL_6(__VA_ARGS__))
#define KILN_DETAIL_6(a, ...) KILN_DETAIL_8(a) __VA_OPT__(, KILN_DETAIL_7(__VA_ARGS__))
#define KILN_DETAIL_7(a, ...) KILN_DETAIL_8(a) __VA_OPT__(, KILN_DETAIL_8(__VA_ARGS__))
#define KILN_DETAIL_8(a) ::kiln::detail::template_argument<a>()

// NOLINTEND(bugprone-macro-parentheses)
