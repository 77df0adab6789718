#pragma once
#include <deque>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "okl/translate.hpp"
#include "runtime/state.hpp"
#include "support/record.hpp"

namespace kiln::detail {

/// The kernels of one source, compiled for one target.
struct Compiled {
  std::string source_name;
  Language language = Language::okl;
  bool has_host_entries = false;
  std::vector<okl::KernelInfo> kernels;  ///< Empty for a native source.
  std::string key;                       ///< The hash of all that the code depends on.
  backend::Code code;

  /// The most that any of the kernel's entries uses.
  [[nodiscard]] KernelResources resources_of(const okl::KernelInfo& kernel) const;
};

struct ExpandedSource;

/// Through the cache, with default options.
[[nodiscard]] Compiled compile_with(const backend::Compiler& compiler,
                                    const ExpandedSource& source);

/// All of compiled OKL but its code.
void write_translation(RecordWriter& writer, const Compiled& compiled);
[[nodiscard]] Compiled read_translation(RecordReader& reader);

/// The same, loaded on a device.
struct Program {
  std::shared_ptr<Hardware> hardware;
  Compiled compiled;
  std::unique_ptr<backend::Module> module;

  ~Program() { hardware->abandon_if_inherited(module); }
};

/// The programs that a device has in use or built last, so that the kernels of one source share
/// one translation and one module.
class ProgramMemo {
 public:
  [[nodiscard]] std::shared_ptr<Program> find(const std::string& key);
  [[nodiscard]] std::shared_ptr<Program> find_or_load(const std::shared_ptr<Hardware>& hardware,
                                                      const std::string& key,
                                                      const std::function<Compiled()>& compile);

 private:
  static constexpr std::size_t recent_count = 32;
  ForkSafeMutex mutex_;
  std::map<std::string, std::weak_ptr<Program>> programs_;
  std::deque<std::shared_ptr<Program>> recent_;
  /// Ready once the thread that builds a key is done. A child of `fork` has no such thread.
  std::map<std::pair<int, std::string>, std::shared_future<void>> under_way_;
};

/// Builds all the kernels of a source, unless the device has them.
std::shared_ptr<Program> build_program(const DeviceState& device, const Source& source,
                                       const BuildOptions& options);

/// Throws if the program has no such kernel, or if it asks for more than the device has.
[[nodiscard]] Kernel make_kernel(const std::shared_ptr<DeviceState>& device,
                                 std::shared_ptr<Program> program, std::string_view name);

/// Launches an OKL kernel whose arguments are known to suit it: `addresses[i]` is that of parameter
/// i's value or pointer. Returns false, having done nothing, while a graph is being captured or a
/// profile taken, and on a back end that needs the buffers themselves.
[[nodiscard]] bool launch_unchecked(const Kernel& kernel, std::span<void* const> addresses);

}  // namespace kiln::detail
