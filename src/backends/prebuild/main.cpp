// kiln_prebuild OUTPUT CACHE CXX CUDA_ARCHITECTURES FILE.okl...
//
// Builds the kernels that do not depend on the user's problem, and packs them for Kiln to link. A
// file joins with one line, or with several for values that go together:
//
//   // prebuilt: real=double,float THREADS=1|256
//
// Commas give every combination, and `a|b` is a on a CPU and b on a GPU. A word with no `=` names a
// file to include first, whose own line gives the macros that this one leaves out.
#include <atomic>
#include <filesystem>

#include "backends/gpu/gpu.hpp"
#include "backends/host/host.hpp"
#include "kiln/cache.hpp"
#include "runtime/cache.hpp"
#include "runtime/prebuilt.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace kiln {
namespace {

using Files = std::map<std::string, std::string>;  ///< Texts by name.
using Words = std::vector<std::string>;

std::vector<Words> lines_of(const std::string& text) {
  constexpr std::string_view mark = "// prebuilt:";
  std::vector<Words> lines;
  for (const std::string& line : split(text, "\r\n")) {
    if (line.starts_with(mark)) lines.push_back(split(line.substr(mark.size()), " "));
  }
  return lines;
}

std::vector<BuildOptions> variants_of(const Words& line, const Files& files, bool is_gpu) {
  std::vector<BuildOptions> variants(1);
  Words words = line;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string word = words[i];
    const std::size_t equals = word.find('=');
    if (equals == std::string::npos) {
      require(files.contains(word), "'{}' is neither MACRO=VALUES nor a kernel file", word);
      for (const Words& more : lines_of(files.at(word))) {
        words.insert(words.end(), more.begin(), more.end());
      }
      for (BuildOptions& options : variants) {
        options.headers["kiln/" + word] = files.at(word);
        options.forced_includes.push_back("kiln/" + word);
      }
      continue;
    }
    const std::string name = word.substr(0, equals);
    if (variants.front().defines.contains(name)) continue;
    std::vector<BuildOptions> product;
    for (const std::string& value : split(word.substr(equals + 1), ",")) {
      const Words choices = split(value, "|");
      for (BuildOptions options : variants) {
        options.defines[name] = is_gpu ? choices.back() : choices.front();
        product.push_back(std::move(options));
      }
    }
    require(!product.empty(), "'{}' has no value", word);
    variants = std::move(product);
  }
  return variants;
}

struct Build {
  const backend::Compiler* compiler;
  detail::ExpandedSource source;
  std::string program;
};

std::map<std::string, Build> list_builds(
    const Files& files, const std::vector<std::unique_ptr<backend::Compiler>>& compilers) {
  std::map<std::string, Build> builds;
  for (const auto& compiler : compilers) {
    const backend::Target target = compiler->target();
    for (const auto& [name, text] : files) {
      if (text.find("@kernel") == std::string::npos) continue;
      for (const Words& line : lines_of(text)) {
        for (const BuildOptions& options : variants_of(line, files, !target.has_host_entries)) {
          Build build{compiler.get(), detail::expand({"kiln/" + name, text}, options)};
          builds.emplace(detail::prebuilt_name(build.source, target.identity), build);
        }
      }
    }
  }
  return builds;
}

void prebuild(const Words& arguments) {
  require(arguments.size() >= 4, "it takes OUTPUT CACHE CXX CUDA_ARCHITECTURES FILE.okl...");
  set_cache_folder(arguments[1]);
  auto compilers = backend::prebuilding_compilers(arguments[2]);
  for (const std::string& architecture : split(arguments[3], ", ")) {
    auto compiler = backend::cuda_backend().cross_compiler(architecture);
    if (!compiler->locate("").empty()) compilers.push_back(std::move(compiler));
  }
  Files files;
  for (auto path = arguments.begin() + 4; path != arguments.end(); ++path) {
    files[std::filesystem::path(*path).filename()] = read_file(*path);
  }
  std::map<std::string, Build> builds = list_builds(files, compilers);
  std::atomic<std::size_t> next = 0;
  in_parallel(host_threads(), 1, [&](std::int64_t /*first*/, std::int64_t /*end*/) {
    for (std::size_t i = next++; i < builds.size(); i = next++) {
      Build& build = std::next(builds.begin(), static_cast<std::ptrdiff_t>(i))->second;
      detail::Compiled compiled = detail::compile_with(*build.compiler, build.source);
      compiled.code.log.clear();
      RecordWriter writer;
      detail::write_translation(writer, compiled);
      detail::write_code(writer, compiled.code);
      build.program = writer.sealed();
    }
  });
  RecordWriter writer;
  writer.number(builds.size());
  for (const auto& [name, build] : builds) writer.text(name).text(build.program);
  // An unchanged pack keeps its date, so that nothing is built for its sake.
  const std::string pack = writer.sealed();
  if (try_read_file(arguments[0]) != pack) write_file(arguments[0], pack);
}

}  // namespace

std::string_view detail::prebuilt_pack() { return {}; }

}  // namespace kiln

int main(int count, char** arguments) {
  try {
    kiln::prebuild({arguments + 1, arguments + count});
  } catch (const std::exception& error) {
    fmt::print(stderr, "kiln_prebuild: {}\n", error.what());
    return 1;
  }
}
