#include "runtime/prebuilt.hpp"

#include "runtime/cache.hpp"
#include "support/text.hpp"

namespace kiln::detail {
namespace {

std::map<std::string_view, std::string_view> read_pack() {
  std::map<std::string_view, std::string_view> programs;
  std::optional<RecordReader> reader = RecordReader::open(prebuilt_pack());
  for (std::uint64_t left = reader ? reader->number() : 0; reader && left > 0; --left) {
    const std::string_view name = reader->text();
    programs[name] = reader->text();
  }
  return programs;
}

std::string hash_of_options(const BuildOptions& options) {
  RecordWriter writer;
  write_options(writer, options);
  return writer.hash();
}

}  // namespace

std::string prebuilt_name(const ExpandedSource& source, std::string_view target) {
  return source.fingerprint + std::string(target);
}

std::optional<Compiled> find_prebuilt(const ExpandedSource& source, const BuildOptions& options,
                                      const backend::Compiler& compiler) {
  if (hash_of_options(options) != hash_of_options({}) ||
      !environment_variable("KILN_DUMP_DIR").empty()) {
    return std::nullopt;
  }
  static const auto& programs = *new auto(read_pack());
  for (const std::string& target : compiler.prebuilt_targets()) {
    const auto found = programs.find(prebuilt_name(source, target));
    auto reader = RecordReader::open(found == programs.end() ? "" : found->second);
    if (!reader) continue;
    Compiled compiled = read_translation(*reader);
    compiled.code = read_code(*reader);
    return compiled;
  }
  return std::nullopt;
}

}  // namespace kiln::detail
