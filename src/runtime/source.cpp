#include "runtime/source.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/native_source.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace kiln {
namespace {

/// The shortest literal that reads back as `value`.
template <class Real>
std::string real_literal(Real value, std::string_view suffix) {
  if (std::isnan(value)) return fmt::format("(0.0{0} / 0.0{0})", suffix);
  if (std::isinf(value)) return fmt::format("({1}1.0{0} / 0.0{0})", suffix, value < 0 ? "-" : "");
  const std::string digits = fmt::format("{}", value);
  const bool is_whole = digits.find_first_of(".e") == std::string::npos;
  return fmt::format("{}{}{}", digits, is_whole ? ".0" : "", suffix);
}

okl::Preprocessed preprocess(const Source& source, const BuildOptions& options) {
  okl::PreprocessorOptions settings;
  for (const auto& [name, value] : options.defines)
    settings.defines.push_back({name, value.text()});
  for (const auto& [name, text] : options.headers) settings.headers.push_back({name, text});
  settings.include_paths = options.include_paths;
  settings.forced_includes = options.forced_includes;
  settings.expand_before_pasting = options.expand_before_paste;
  settings.is_lenient = options.is_lenient;
  settings.allow_missing_headers = options.allow_missing_headers;
  return okl::preprocess({source.name, source.text}, settings);
}

okl::TranslateOptions translate_options(const BuildOptions& options) {
  okl::TranslateOptions settings;
  settings.implicit_barriers = options.implicit_barriers;
  settings.restrict_pointers = options.restrict_pointers;
  settings.disabled_passes = options.disabled_passes;
  return settings;
}

const okl::Dialect& dialect_called(std::string_view name) {
  const okl::Dialect* dialect = okl::find_dialect(name);
  if (dialect == nullptr) {
    fail(ErrorKind::invalid_argument, "unknown dialect '{}'; Kiln translates to {}", name,
         join(dialect_names(), ", "));
  }
  return *dialect;
}

}  // namespace

Define::Define(double value) : text_(real_literal(value, "")) {}

Define::Define(float value) : text_(real_literal(value, "f")) {}

std::string Define::literal(std::int64_t value) {
  if (value == std::numeric_limits<std::int64_t>::min()) return "(-9223372036854775807 - 1)";
  return std::to_string(value);
}

std::string Define::literal(std::uint64_t value) {
  return std::to_string(value) + (value > std::numeric_limits<std::int64_t>::max() ? "UL" : "");
}

Source Source::from_file(const std::string& path) { return {path, read_file(path)}; }

std::vector<std::string> dialect_names() {
  const std::vector<std::string_view> names = okl::dialect_names();
  return {names.begin(), names.end()};
}

Translation translate(const Source& source, const BuildOptions& options, std::string_view dialect,
                      const PassObserver& observer) {
  require(options.language == Language::okl, "'{}' is a native source; only OKL is translated",
          source.name);
  require(dialect != "check", "the check device interprets kernels, and has no source to show");
  const okl::Dialect& spelling = dialect_called(dialect);
  okl::Preprocessed tokens = preprocess(source, options);
  okl::TranslateOptions settings = translate_options(options);
  settings.line_directives = false;
  settings.dump = observer;
  okl::Translation translated = okl::translate(tokens, spelling, settings);
  Translation result{std::move(translated.source),
                     {},
                     std::move(translated.explanations),
                     std::move(tokens.warnings)};
  for (const okl::KernelInfo& kernel : translated.kernels) result.kernels.push_back(kernel.name);
  return result;
}

detail::ExpandedSource detail::expand(const Source& source, const BuildOptions& options) {
  if (options.language != Language::okl) return expand_native(source, options);
  ExpandedSource expanded{source.name, preprocess(source, options)};
  expanded.fingerprint = hash_of(expanded.tokens.canonical_text());
  return expanded;
}

std::string detail::self_contained_text(const ExpandedSource& source) {
  return source.tokens.tokens.empty() ? source.native_text : okl::spell(source.tokens.tokens);
}

void detail::write_options(RecordWriter& writer, const BuildOptions& options) {
  writer.number(static_cast<std::uint64_t>(options.language)).text(options.compiler);
  writer.texts(options.flags).texts(options.disabled_passes);
  writer.number(options.implicit_barriers).number(options.restrict_pointers);
}

BuildOptions detail::read_options(RecordReader& reader) {
  BuildOptions options;
  options.language = static_cast<Language>(reader.number());
  options.compiler = reader.text();
  options.flags = reader.texts();
  options.disabled_passes = reader.texts();
  options.implicit_barriers = reader.number() != 0;
  options.restrict_pointers = reader.number() != 0;
  return options;
}

okl::Translation detail::translate_for(const backend::Target& target, const ExpandedSource& source,
                                       const BuildOptions& options, int gpu_compute_units) {
  okl::TranslateOptions settings = translate_options(options);
  if (gpu_compute_units != 0) settings.compute_units = gpu_compute_units;
  if (target.vector_bytes != 0) settings.vector_bytes = target.vector_bytes;
  return okl::translate(source.tokens, dialect_called(target.dialect), settings);
}

}  // namespace kiln
