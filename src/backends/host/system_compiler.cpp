#include "backends/host/system_compiler.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace kiln::backend {
namespace {

/// Reads what `-fstack-usage` wrote. With no call graph, an entry is charged for every function
/// that does not bear another entry's name.
void read_stack_usage(const std::string& folder, const Job& job, Code& code) {
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    if (file.path().extension() != ".su") continue;
    for (const std::string& line : split(read_file(file.path()), "\n")) {
      const std::size_t end = line.rfind('\t', line.rfind('\t') - 1);
      const std::size_t start = line.rfind(':', end) + 1;
      const std::string_view function = std::string_view(line).substr(start, end - start);
      const std::size_t bytes = count_after(std::string_view(line).substr(end + 1), "");
      const auto is_named = [&](const std::string& entry) {
        return function.find(entry) != std::string_view::npos;
      };
      const bool is_helper = std::ranges::none_of(job.entries, is_named);
      for (const std::string& entry : job.entries) {
        if (is_helper || is_named(entry)) code.resources[entry].stack_bytes += bytes;
      }
    }
  }
}

/// Whether it is GCC 12 or older. Clang has no such option.
bool is_old_gcc(const std::string& program) {
  const ProcessResult version = run_process({program, "-dumpfullversion"});
  return version.succeeded && count_after(version.output, "") < 13;
}

/// Where such a GCC vectorises neighbouring conditional loads as several vectors, it gives all the
/// mask of the first, and the others lose values. Its dump then shows one mask used twice with one
/// pointer, as in `.MASK_LOAD (vectp_a.105_329, 64B, mask_334)` and the same with `.105_332`.
bool repeats_a_mask(std::string_view dump) {
  constexpr std::string_view call = ".MASK_LOAD (vectp";
  std::pair<std::string_view, std::string_view> last;
  for (auto at = dump.find(call); at != dump.npos; at = dump.find(call, at + 1)) {
    const std::string_view text = dump.substr(at, dump.find(')', at) - at);
    const std::size_t comma = text.find(',');
    const std::pair load(text.substr(0, text.rfind('_', comma)), text.substr(text.rfind(',')));
    if (std::exchange(last, load) == load) return true;
  }
  return false;
}

}  // namespace

std::vector<std::string> SystemCompiler::flags(Language language) const {
  std::vector<std::string> flags = settings_.flags;
  if (language == Language::okl)
    flags.insert(flags.end(), {"-std=c++17", "-fno-strict-aliasing", "-fsigned-char"});
  // Or short loops that fill lanes become `memcpy`, whose narrow stores stall the next wide load.
  const bool is_for_host =
      settings_.target.dialect == "serial" || settings_.target.dialect == "cpu";
  if (language == Language::okl && is_for_host) flags.emplace_back("-fno-builtin");
  if (language == Language::native) flags.emplace_back("-std=gnu++17");
  for (std::string& flag : split(environment_variable(settings_.flags_variable), " \t\r\n")) {
    flags.push_back(std::move(flag));
  }
  return flags;
}

std::vector<std::string> SystemCompiler::prebuilt_targets() const {
  if (!environment_variable(settings_.flags_variable).empty()) return {};
  return settings_.prebuilt_targets;
}

std::vector<std::string> SystemCompiler::candidates(const std::string& choice) const {
  if (!choice.empty()) return {choice};
  const std::string named = environment_variable(settings_.program_variable);
  return named.empty() ? settings_.programs : std::vector{named};
}

std::string SystemCompiler::locate(const std::string& choice) const {
  for (const std::string& name : candidates(choice)) {
    std::string path = find_program(name);
    if (!path.empty()) return path;
  }
  return "";
}

Code SystemCompiler::compile(const Job& job) const {
  const std::string program = locate(job.compiler);
  if (program.empty()) {
    fail(ErrorKind::unavailable,
         "it is not in the kernel cache, and no C++ compiler was found (tried {}); install one, or "
         "name it in {}",
         join(candidates(job.compiler), ", "), settings_.program_variable);
  }
  const TemporaryFolder folder;
  const std::string input = folder.file("kernel.cpp");
  const std::string output = folder.file("kernel.so");
  write_file(input, job.source);

  // The source comes before the flags, so that libraries among them are linked.
  std::vector<std::string> command{
      program, "-x",      job.language == Language::native_c ? "c" : "c++",
      input,   "-x",      "none",
      "-fPIC", "-shared", "-o",
      output};
  for (const std::string& path : job.include_paths) command.insert(command.end(), {"-I", path});
  command.insert(command.end(), job.flags.begin(), job.flags.end());
  const std::string dump = folder.file("vectorised");
  if (is_old_gcc(program)) command.push_back("-fdump-tree-vect=" + dump);
  ProcessResult result = run_process(command);
  if (repeats_a_mask(try_read_file(dump).value_or(""))) {
    command.back() = "-fno-tree-loop-if-convert";
    result = run_process(command);
  }
  if (!result.succeeded || !is_regular_file(output)) {
    fail(ErrorKind::compilation, "{} made no library, and ended with {}\n{}", program,
         result.ending, result.output.substr(0, 20'000));
  }
  Code code{read_file(output), {}, std::move(result.output)};
  read_stack_usage(folder.path(), job, code);
  return code;
}

}  // namespace kiln::backend
