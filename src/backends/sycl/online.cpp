// Kernels that the SYCL runtime builds, with no compiler installed.
#include "backends/sycl/compilers.hpp"
#include "support/fail.hpp"
#include "support/record.hpp"
#include "support/text.hpp"

namespace kiln::backend::sycl_plugin {
namespace {

using Input = OnlineBuilder::Input;

bool is_for_the_driver(const std::string& flag) {
  return flag.starts_with("-ze-") || flag.starts_with("-cl-");
}

class OnlineCompiler final : public Compiler {
 public:
  OnlineCompiler(std::shared_ptr<const OnlineBuilder> online, Input input,
                 std::unique_ptr<Compiler> icpx)
      : online_(std::move(online)), input_(input), icpx_(std::move(icpx)) {}

  [[nodiscard]] Target target() const override {
    Target target = icpx_->target();
    target.dialect = input_ == Input::sycl ? "sycl-online" : "opencl";
    if (input_ == Input::opencl) target.identity = "through SYCL";
    return target;
  }

  [[nodiscard]] std::vector<std::string> flags(Language language) const override {
    if (language != Language::okl) return icpx_->flags(language);
    std::vector<std::string> flags;
    if (input_ == Input::sycl) {
      // Bare SPIR-V cannot say which arguments were dropped.
      flags = {"-fno-sycl-dead-args-optimization",
               "-fno-sycl-early-optimizations",
               "-ffp-model=precise",
               "-fno-math-errno",
               "-fno-strict-aliasing",
               "-fsigned-char"};
    }
    for (std::string& flag : split(environment_variable("KILN_SYCL_FLAGS"), " \t\r\n")) {
      flags.push_back(std::move(flag));
    }
    return flags;
  }

  [[nodiscard]] std::string locate(const std::string& choice) const override {
    return fmt::format("{}, beside {}", online_->identity(), icpx_->locate(choice));
  }

  /// The code is a record of the input's kind, its parts, and the flags for the driver.
  [[nodiscard]] Code compile(const Job& job) const override {
    if (job.language != Language::okl) return icpx_->compile(job);
    std::vector<std::string> front_flags;
    std::vector<std::string> driver_flags;
    for (const std::string& flag : job.flags) {
      // The extension always optimises, and takes these for the names of files.
      if (flag.starts_with("-O")) continue;
      (is_for_the_driver(flag) || input_ == Input::opencl ? driver_flags : front_flags)
          .push_back(flag);
    }
    Code code;
    RecordWriter record;
    if (input_ == Input::sycl) {
      record.number(static_cast<std::uint64_t>(Input::spirv));
      record.texts(online_->to_spirv(job.source, front_flags, code.log));
    } else {
      record.number(static_cast<std::uint64_t>(Input::opencl)).texts({job.source});
    }
    code.bytes = record.texts(driver_flags).sealed();
    return code;
  }

 private:
  std::shared_ptr<const OnlineBuilder> online_;
  Input input_;
  std::unique_ptr<Compiler> icpx_;
};

}  // namespace

std::unique_ptr<Compiler> prefer_online(std::shared_ptr<const OnlineBuilder> online,
                                        std::unique_ptr<Compiler> icpx) {
  if (online == nullptr || !environment_variable("KILN_SYCL_CXX").empty()) return icpx;
  const bool takes_sycl = online->accepts(Input::sycl) && online->accepts(Input::spirv);
  if (!takes_sycl && (!icpx->locate("").empty() || !online->accepts(Input::opencl))) return icpx;
  return std::make_unique<OnlineCompiler>(
      std::move(online), takes_sycl ? Input::sycl : Input::opencl, std::move(icpx));
}

std::unique_ptr<Module> load_code(const std::string& code, const OnlineBuilder* online) {
  std::optional<RecordReader> record = RecordReader::open(code);
  if (!record || online == nullptr) return load_shared_object(code);
  const auto input = static_cast<Input>(record->number());
  const std::vector<std::string> parts = record->texts();
  return online->load(input, parts, record->texts());
}

}  // namespace kiln::backend::sycl_plugin
