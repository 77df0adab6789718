#pragma once
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace kiln {

/// Kernel text. Errors show `name`; if it is a path, `#include "..."` searches its folder.
struct Source {
  Source(std::string source_name, std::string_view source_text)
      : name(std::move(source_name)), text(source_text) {}

  [[nodiscard]] static Source from_file(const std::string& path);

  std::string name;
  std::string text;
};

/// The text of a macro. A number becomes a C literal of exactly the same value.
class Define {
 public:
  Define() = default;
  Define(const char* text) : text_(text) {}
  Define(std::string text) : text_(std::move(text)) {}
  Define(std::string_view text) : text_(text) {}
  Define(double value);
  Define(float value);
  template <class T>
  requires std::is_integral_v<T> Define(T value)
      : text_(std::is_signed_v<T> ? literal(static_cast<std::int64_t>(value))
                                  : literal(static_cast<std::uint64_t>(value))) {}

  [[nodiscard]] const std::string& text() const noexcept { return text_; }
  bool operator==(const Define&) const = default;

 private:
  static std::string literal(std::int64_t value);
  static std::string literal(std::uint64_t value);
  std::string text_;
};

/// Macros by name. A name may have parameters: `{"SQUARE(x)", "((x) * (x))"}`.
using Defines = std::map<std::string, Define>;

enum class Language : std::uint8_t {
  okl,
  native,    ///< The back end's own language, passed to its compiler untranslated.
  native_c,  ///< The same, but C rather than C++ on `serial` and `cpu`.
};

struct BuildOptions {
  Defines defines;
  std::vector<std::string> include_paths;
  /// Files held in memory, by the name that `#include` gives. They hide files on disk.
  std::map<std::string, std::string> headers;
  /// Files to include after the defines and before the source.
  std::vector<std::string> forced_includes;
  /// For the back end's compiler, one argument each. They follow Kiln's own, which stay.
  std::vector<std::string> flags;
  /// Whether Kiln adds the barriers that the sequential reading of a kernel needs.
  bool implicit_barriers = true;
  /// OCCA's rule for `##`, which expands its operands first; C's rule is not to.
  bool expand_before_paste = false;
  /// Whether slips that OCCA accepts, such as a missing `#endif`, are warnings rather than errors.
  bool is_lenient = false;
  /// Whether a header that is not found is passed over. The standard ones always are.
  bool allow_missing_headers = false;
  /// Whether `@restrict` reaches the back end's compiler.
  bool restrict_pointers = true;
  /// Optimising passes to leave out, by name; "all" leaves out every one.
  std::vector<std::string> disabled_passes;
  Language language = Language::okl;
  /// The program that compiles, on back ends that start one. Empty means the default.
  std::string compiler;
};

/// What a compiled kernel uses. A figure that the back end does not report is 0.
struct KernelResources {
  int registers = 0;             ///< For each thread.
  std::size_t spill_bytes = 0;   ///< For each thread: registers that did not fit.
  std::size_t stack_bytes = 0;   ///< For each thread: spills and arrays kept in memory.
  std::size_t shared_bytes = 0;  ///< For each group.
};

/// The kernels of one source, compiled.
struct Binary {
  /// All that is needed to run them, checksummed: it can be stored, or sent to another process.
  std::string bytes;
  std::map<std::string, KernelResources> kernels;
  std::string log;  ///< What the back end's compiler printed.
};

/// Compiles, through the cache, for a target that need not be present: "serial", "cpu",
/// "cuda:sm_90". Throws `ErrorKind::unavailable` if the target's compiler is missing.
[[nodiscard]] Binary compile(const Source& source, const BuildOptions& options,
                             std::string_view target);

struct Translation {
  std::string text;
  std::vector<std::string> kernels;
  /// What the optimising passes did and why they did not, as "file:line: text".
  std::vector<std::string> explanations;
  std::vector<std::string> warnings;
};

/// Receives the program, as OKL text, after parsing and after each pass.
using PassObserver = std::function<void(std::string_view pass, std::string_view text)>;

/// Translates OKL to readable source in one of `dialect_names()`. It needs no device or compiler.
[[nodiscard]] Translation translate(const Source& source, const BuildOptions& options,
                                    std::string_view dialect, const PassObserver& observer = {});

[[nodiscard]] std::vector<std::string> dialect_names();

}  // namespace kiln
