#pragma once
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::okl {

struct Preprocessed;
struct Dialect;
struct Function;
struct Program;

/// The dialect called `name` ("serial", "cpu", "cuda", ...), or null if there is none.
[[nodiscard]] const Dialect* find_dialect(std::string_view name);
[[nodiscard]] std::vector<std::string_view> dialect_names();

/// What a value, or the element behind a pointer, is made of.
enum class ScalarKind : std::uint8_t {
  none,  ///< `void`, a struct, a union or a pointer.
  boolean,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float32,
  float64,
};

struct Parameter {
  std::string name;
  std::string type;   ///< As C spells it, for messages: "const double*".
  std::string place;  ///< "axpy.okl:3:42".
  bool is_pointer = false;
  bool is_const = false;  ///< For a pointer: the kernel cannot write through it.
  // The rest describes the value, or for a pointer its element (through any array extents).
  ScalarKind scalar = ScalarKind::none;
  int lanes = 1;              ///< 4 for `double4`.
  std::size_t size = 0;       ///< In bytes; 0 for `void`.
  std::size_t alignment = 1;  ///< In bytes.
};

/// A function of the generated source that the runtime calls.
///
/// On a CPU it is `extern "C" void name(void* const* arguments, int threads)` and runs the whole
/// kernel. On a GPU it is a device kernel for one outermost @outer loop, which takes the kernel's
/// parameters and then `extra`.
struct Entry {
  std::string name;
  std::vector<Parameter> extra;          ///< Host variables and grid offsets, set by the plan.
  std::size_t shared_bytes = 0;          ///< All its @shared memory.
  std::size_t dynamic_shared_bytes = 0;  ///< The part of that which each launch must ask for.
  std::size_t max_group_size = 0;        ///< Its launch bound; 0 if it has none.
  int sub_group_size = 0;                ///< From @simd_length; 0 if any will do.
  bool has_one_thread = false;  ///< Whether to start one thread for each group, whatever its size.
};

struct Launch {
  std::size_t entry = 0;                ///< An index into `KernelInfo::entries`.
  std::array<std::uint32_t, 3> grid{};  ///< Groups along each axis; never 0.
  std::array<std::uint32_t, 3> group{};
  /// The address of each of the entry's arguments. Valid until the callback returns.
  std::span<void* const> arguments;
};

/// A kernel's host code (all that is outside its @outer loops), ready to be interpreted.
class LaunchPlan {
 public:
  struct Program;
  LaunchPlan() = default;
  explicit LaunchPlan(std::shared_ptr<const Program> program) : program_(std::move(program)) {}

  /// Calls `launch` for each device launch, in order. `arguments[i]` is the address of parameter
  /// i's value (for a pointer, of the pointer). Empty launches are left out, and a grid past
  /// 2^31-1 x 65535 x 65535 is cut into several. The caller checks the group against its device.
  /// Safe to call from several threads. Throws a located `Error` on, say, a division by zero.
  void run(std::span<void* const> arguments,
           const std::function<void(const Launch&)>& launch) const;

  [[nodiscard]] const Program* program() const noexcept { return program_.get(); }

 private:
  std::shared_ptr<const Program> program_;
};

struct KernelInfo {
  std::string name;
  std::string place;
  std::vector<Parameter> parameters;
  std::vector<Entry> entries;  ///< Exactly one on a CPU.
  LaunchPlan plan;             ///< Unused on a CPU.
  /// For the `check` dialect: the kernel with a GPU's barriers, and the program that owns it.
  const Function* function = nullptr;
  std::shared_ptr<const Program> tree;
};

struct TranslateOptions {
  /// Whether barriers are put between @inner loops that pass data. `@barrier` always counts.
  bool implicit_barriers = true;
  /// Whether `#line` carries the user's places into the output. Off, it is easier to read.
  bool line_directives = true;
  /// Whether `@restrict` reaches the output.
  bool restrict_pointers = true;
  /// The width of the CPU's vector registers.
  int vector_bytes = 32;
  /// The GPU's compute units, by which the grid of a @collapse nest is sized.
  int compute_units = 128;
  /// If not empty, the only kernel to generate. All are checked.
  std::string only_kernel;
  /// Optimising passes to leave out, by name; "all" leaves out every one.
  std::vector<std::string> disabled_passes;
  /// If set, receives the program as OKL text after parsing and after each pass.
  std::function<void(std::string_view pass, std::string_view text)> dump;
};

/// The names of the passes that only make code faster.
[[nodiscard]] std::vector<std::string_view> optional_passes();

struct Translation {
  std::string source;
  std::vector<KernelInfo> kernels;
  /// What the optimising passes did and why they did not, as "file:line: text".
  std::vector<std::string> explanations;
};

/// Parses, checks and translates. Throws `ErrorKind::compilation` with the place and a caret.
///
/// CPU output is C++17 for GCC or Clang; it wants `-fopenmp` (`cpu`) or `-fopenmp-simd` (`serial`),
/// and `-fno-math-errno -fno-strict-aliasing`. CUDA output needs no header and no flag.
[[nodiscard]] Translation translate(const Preprocessed& input, const Dialect& dialect,
                                    const TranslateOptions& options = {});

}  // namespace kiln::okl
