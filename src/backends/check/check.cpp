#include "backends/check/check.hpp"

#include <limits>
#include <mutex>

#include "backends/check/interpreter.hpp"
#include "backends/host/machine.hpp"
#include "backends/host/synchronous_queue.hpp"
#include "runtime/state.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kiln::backend {
namespace {

/// The most that a group can have on any GPU that Kiln knows: an H100's.
constexpr std::size_t gpu_shared_bytes = 227 << 10;

check::Limits limits_of(bool is_gpu) {
  constexpr std::int64_t any = std::numeric_limits<int>::max();
  if (!is_gpu) return {false, {any, any, any}, any, 64 << 20};
  const std::string chosen = environment_variable("KILN_CHECK_SHARED_BYTES");
  const std::optional<std::uint64_t> bytes =
      chosen.empty() ? gpu_shared_bytes : parse_count(chosen);
  if (!bytes) {
    fail(ErrorKind::invalid_argument, "KILN_CHECK_SHARED_BYTES must be a number, not '{}'", chosen);
  }
  return {true, {1024, 1024, 64}, 1024, *bytes};
}

/// The state of one device. One kernel or copy runs at a time.
struct Machine {
  check::Limits limits;
  std::mutex mutex;
  check::Heap heap;
};

class CheckQueue final : public SynchronousQueue {
 public:
  explicit CheckQueue(Machine& machine) : machine_(machine) {}

  void copy(Address destination, Address source, std::size_t bytes) override {
    const std::lock_guard lock(machine_.mutex);
    machine_.heap.copy(destination.pointer, source.pointer, bytes);
  }

  void zero(Address address, std::size_t bytes) override {
    const std::lock_guard lock(machine_.mutex);
    machine_.heap.zero(address.pointer, bytes);
  }

 private:
  Machine& machine_;
};

class CheckFunction final : public Function {
 public:
  CheckFunction(Machine& machine, const okl::KernelInfo& kernel)
      : machine_(machine), kernel_(kernel) {}

  void launch(Queue& /*queue*/, const Call& call) override {
    std::vector<check::Given> arguments(call.arguments.size());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      arguments[i].value = call.arguments[i];
      if (const Memory* buffer = detail::Access::memory_of(call.given[i])) {
        arguments[i].bytes = buffer->size_bytes();
      }
    }
    const std::lock_guard lock(machine_.mutex);
    check::Interpreter(*kernel_.tree, *kernel_.function, machine_.heap, machine_.limits)
        .run(arguments);
  }

 private:
  Machine& machine_;
  const okl::KernelInfo& kernel_;
};

class CheckModule final : public Module {
 public:
  explicit CheckModule(Machine& machine) : machine_(machine) {}

  std::unique_ptr<Function> function(const EntryPoint& entry) override {
    return std::make_unique<CheckFunction>(machine_, *entry.kernel);
  }

 private:
  Machine& machine_;
};

/// There is nothing to compile: a kernel's tree comes with its entry point.
class NoCompiler final : public Compiler {
 public:
  [[nodiscard]] Target target() const override { return {"check", "interpreter", 0, true}; }
  [[nodiscard]] std::vector<std::string> flags(Language /*language*/) const override { return {}; }
  [[nodiscard]] std::string locate(const std::string& /*choice*/) const override {
    return "Kiln's interpreter";
  }
  [[nodiscard]] Code compile(const Job& job) const override {
    if (job.language != Language::okl) {
      fail(ErrorKind::unavailable, "the check device runs OKL alone; use serial for native code");
    }
    return {};
  }
};

class CheckDriver final : public Driver {
 public:
  explicit CheckDriver(bool is_gpu) : machine_{limits_of(is_gpu)} {}

  [[nodiscard]] DeviceInfo info() const override {
    const check::Limits& limits = machine_.limits;
    return {.description =
                fmt::format("finds faults in kernels, as a {}", limits.is_gpu ? "GPU" : "CPU"),
            .architecture = "interpreter",
            .is_gpu = limits.is_gpu,
            .has_separate_memory = true,
            .vector_bytes = limits.is_gpu ? 0 : 32,
            .sub_group_size = limits.is_gpu ? 32 : 1,
            .shared_memory_bytes = limits.shared_bytes,
            .max_group_size = static_cast<int>(limits.group_size),
            .compute_units = 2,
            .memory_bytes = host_memory_bytes() / 2};
  }

  std::unique_ptr<Compiler> compiler() override { return std::make_unique<NoCompiler>(); }

  std::unique_ptr<Module> load(const std::string& /*code*/) override {
    return std::make_unique<CheckModule>(machine_);
  }

  void* allocate(std::size_t bytes, MemoryKind kind) override {
    const std::lock_guard lock(machine_.mutex);
    return machine_.heap.allocate(bytes, kind);
  }

  void release(void* address, std::size_t /*bytes*/, MemoryKind /*kind*/) noexcept override {
    const std::lock_guard lock(machine_.mutex);
    machine_.heap.release(address);
  }

  std::unique_ptr<Queue> open_queue(void* /*native_handle*/) override {
    return std::make_unique<CheckQueue>(machine_);
  }

 private:
  Machine machine_;
};

}  // namespace

Backend check_backend() {
  return {.name = "check",
          .checks_accesses = true,
          .starts_groups_in_order = true,
          .survives_fork = true,
          .count_devices = [] { return 2; },
          .open = [](int index) -> std::unique_ptr<Driver> {
            return std::make_unique<CheckDriver>(index == 0);
          }};
}

}  // namespace kiln::backend
