#include <algorithm>
#include <filesystem>

#include "backends/opencl/api.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace kiln::backend::opencl {
namespace {

/// A driver takes its options as one string, in which not all drivers honour quotes. So each
/// include path is reached through a link, in `links`, whose name is plain.
std::string option_string(const Job& job, const TemporaryFolder& links) {
  std::vector<std::string> options = job.flags;
  // Every driver optimises, and some refuse the flag.
  std::erase_if(options, [](const std::string& flag) { return flag.starts_with("-O"); });
  for (const std::string& path : job.include_paths) {
    const std::string link = links.file(std::to_string(options.size()));
    std::error_code ignored;
    std::filesystem::create_directory_symlink(std::filesystem::absolute(path, ignored), link,
                                              ignored);
    options.push_back("-I" + link);
  }
  return join(options, " ");
}

class OpenClCompiler : public Compiler {
 public:
  explicit OpenClCompiler(Target target) : target_(std::move(target)) {}

  [[nodiscard]] Target target() const final { return target_; }
  [[nodiscard]] std::vector<std::string> flags(Language language) const final {
    std::vector<std::string> flags = split(environment_variable("KILN_OPENCL_FLAGS"), " \t\r\n");
    // Some drivers print their warnings, which would be about generated text.
    if (language == Language::okl) flags.emplace_back("-w");
    if (needs_large_buffer_flag()) flags.emplace_back(large_buffer_flag);
    return flags;
  }
  [[nodiscard]] virtual bool needs_large_buffer_flag() const { return false; }

 private:
  Target target_;
};

Target target_of(Handle device) {
  // Its version starts as "OpenCL 3.0 PoCL" does, or in older releases as "OpenCL 1.2 pocl".
  const std::string version = device_text(device, device_version);
  const bool is_pocl =
      version.find(" PoCL") != std::string::npos || version.find(" pocl") != std::string::npos;
  const bool is_gpu = (ask<Bits>(cl().device_info, device, device_type) & device_type_gpu) != 0;
  return {is_pocl && !is_gpu ? "pocl" : "opencl", device_text(device, device_name)};
}

class OnlineCompiler final : public OpenClCompiler {
 public:
  OnlineCompiler(Owned context, Handle device)
      : OpenClCompiler(target_of(device)), context_(std::move(context)), device_(device) {}

  [[nodiscard]] std::string locate(const std::string& /*choice*/) const override {
    return fmt::format("{}, driver {}", device_text(device_, device_version),
                       device_text(device_, driver_version));
  }

  [[nodiscard]] Code compile(const Job& job) const override {
    const char* text = job.source.c_str();
    Status status = 0;
    Handle made = cl().program_from_source(context_.get(), 1, &text, nullptr, &status);
    const Owned program = own(made, status, cl().release_program, "take a kernel's source");
    const TemporaryFolder links;
    Code code{.log = build_program(program.get(), device_, option_string(job, links))};

    // An adopted context may have several devices; only ours has a binary.
    std::vector<std::size_t> sizes(256);
    std::size_t list_bytes = 0;
    check(cl().program_info(program.get(), program_binary_sizes, sizes.size() * sizeof(std::size_t),
                            sizes.data(), &list_bytes),
          "give a kernel's binary");
    std::vector<char*> binaries(list_bytes / sizeof(std::size_t));
    const auto ours = std::ranges::max_element(sizes);
    code.bytes.resize(*ours);
    binaries.at(ours - sizes.begin()) = code.bytes.data();
    check(cl().program_info(program.get(), program_binaries, binaries.size() * sizeof(char*),
                            binaries.data(), nullptr),
          "give a kernel's binary");
    return code;
  }

  [[nodiscard]] bool needs_large_buffer_flag() const override {
    return needs_large_buffer_flags(device_);
  }

 private:
  Owned context_;
  Handle device_;
};

/// Reads lines such as "kernel k  compiled SIMD16 allocated 128 regs and spilled around 268".
std::map<std::string, KernelResources> read_spills(std::string_view log) {
  constexpr std::size_t register_bytes = 64;
  std::map<std::string, KernelResources> resources;
  for (const std::string& line : split(log, "\n")) {
    const std::size_t lanes = count_after(line, "compiled SIMD");
    const std::size_t kernel = line.find("kernel ");
    if (lanes == 0 || kernel == std::string::npos) continue;
    resources[split(line.substr(kernel), " ").at(1)] = {
        .registers = static_cast<int>(count_after(line, "allocated")),
        .spill_bytes = count_after(line, "spilled around") * register_bytes / lanes};
  }
  return resources;
}

class Ocloc final : public OpenClCompiler {
 public:
  explicit Ocloc(const std::string& architecture)
      : OpenClCompiler({"opencl", "ocloc " + architecture}), architecture_(architecture) {}

  [[nodiscard]] std::string locate(const std::string& /*choice*/) const override {
    return find_program("ocloc");
  }

  [[nodiscard]] Code compile(const Job& job) const override {
    const std::string program = locate("");
    if (program.empty()) {
      fail(ErrorKind::unavailable, "Intel's offline compiler, ocloc, is not on the PATH");
    }
    const TemporaryFolder folder;
    write_file(folder.file("kernel.cl"), job.source);
    ProcessResult result =
        run_process({program, "compile", "-file", folder.file("kernel.cl"), "-device",
                     architecture_, "-out_dir", folder.path(), "-output", "code",
                     "-output_no_suffix", "-options", option_string(job, folder)});
    std::optional<std::string> bytes = try_read_file(folder.file("code"));
    if (!bytes) bytes = try_read_file(folder.file("code.bin"));
    if (!result.succeeded || !bytes) {
      fail(ErrorKind::compilation, "ocloc ended with {}\n{}", result.ending,
           result.output.substr(0, 20'000));
    }
    return {std::move(*bytes), read_spills(result.output), result.output};
  }

 private:
  std::string architecture_;
};

}  // namespace

std::string build_program(Handle program, Handle device, const std::string& options) {
  const Status status = cl().build(program, 1, &device, options.c_str(), nullptr, nullptr);
  std::size_t bytes = 0;
  cl().build_info(program, device, program_build_log, 0, nullptr, &bytes);
  std::string log(bytes + 1, '\0');
  cl().build_info(program, device, program_build_log, bytes, log.data(), nullptr);
  log.resize(log.find('\0'));
  if (status != 0) {
    fail(ErrorKind::compilation, "OpenCL reports error {}\n{}", status, log.substr(0, 20'000));
  }
  return log;
}

std::unique_ptr<Compiler> make_compiler(Owned context, Handle device) {
  return std::make_unique<OnlineCompiler>(std::move(context), device);
}

std::unique_ptr<Compiler> make_offline_compiler(std::string_view architecture) {
  return std::make_unique<Ocloc>(std::string(architecture));
}

}  // namespace kiln::backend::opencl
