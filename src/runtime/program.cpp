#include "runtime/program.hpp"

#include <algorithm>

#include "kiln/cache.hpp"
#include "okl/kernel_record.hpp"
#include "runtime/cache.hpp"
#include "runtime/prebuilt.hpp"
#include "runtime/source.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"
#include "support/record.hpp"
#include "support/text.hpp"

namespace kiln {
namespace {

using detail::Compiled;
using detail::ExpandedSource;

constexpr std::string_view binary_magic = "kiln binary";
constexpr std::uint64_t binary_version = 1;
constexpr std::uint64_t translation_version = 1;

/// A compiler, with what is known of the device that will run its code.
struct Builder {
  const backend::Compiler& compiler;
  int gpu_compute_units = 0;
};

Builder builder_of(const detail::Hardware& hardware) {
  hardware.require_own();
  return {*hardware.compiler, hardware.info.is_gpu ? hardware.info.compute_units : 0};
}

/// Leaves out `#line`, so that a cache stays good when its sources move.
std::string without_places(std::string_view text) {
  std::string kept;
  kept.reserve(text.size());
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    if (!line.empty() && !line.starts_with("#line ")) kept.append(line).push_back('\n');
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return kept;
}

/// Translates, and works out the key. The key covers the generated text, so a new release of the
/// translator needs no special care.
Compiled plan(const ExpandedSource& source, const BuildOptions& options, const Builder& builder,
              backend::Job& job) {
  const backend::Compiler& compiler = builder.compiler;
  const backend::Target target = compiler.target();
  Compiled compiled{source.name, options.language, target.has_host_entries};
  job.language = options.language;
  job.compiler = options.compiler;
  job.flags = compiler.flags(options.language);
  job.flags.insert(job.flags.end(), options.flags.begin(), options.flags.end());
  if (options.language == Language::okl) {
    okl::Translation translation =
        detail::translate_for(target, source, options, builder.gpu_compute_units);
    job.source = std::move(translation.source);
    compiled.kernels = std::move(translation.kernels);
    for (const okl::KernelInfo& kernel : compiled.kernels) {
      for (const okl::Entry& entry : kernel.entries) job.entries.push_back(entry.name);
    }
  } else {
    job.source = target.native_preamble + source.native_text;
    job.include_paths = source.native_include_paths;
  }
  RecordWriter key;
  key.text(target.dialect).text(target.identity).text(job.compiler).texts(job.flags);
  const bool reports_places = job.source.find("__LINE__") != std::string::npos;
  key.number(static_cast<std::uint64_t>(job.language));
  key.text(reports_places ? job.source : without_places(job.source));
  compiled.key = key.hash();
  return compiled;
}

/// With `KILN_DUMP_DIR` set, leaves there what the back end's compiler is given or has made.
void dump(const Compiled& compiled, std::string_view suffix, std::string_view content) {
  const std::string folder = environment_variable("KILN_DUMP_DIR");
  if (folder.empty()) return;
  const std::string stem = compiled.source_name.substr(compiled.source_name.rfind('/') + 1, 100);
  // Programs that are interpreted have no text, and so all have one key.
  const std::string mark = suffix == "okl" ? hash_of(content) : compiled.key;
  write_file(fmt::format("{}/{}.{}.{}", folder, stem, mark.substr(0, 8), suffix), content);
}

void fetch_code(Compiled& compiled, backend::Job& job, const ExpandedSource& source,
                const backend::Compiler& compiler) {
  dump(compiled, "cpp", job.source);
  if (job.language == Language::okl && !environment_variable("KILN_DUMP_DIR").empty()) {
    dump(compiled, "okl", detail::self_contained_text(source));
  }
  // A native source's headers are not in its text.
  job.key =
      job.language == Language::okl ? compiled.key : hash_of(compiled.key + source.fingerprint);
  try {
    compiled.code = detail::find_or_compile(job, compiler);
  } catch (const Error& error) {
    fail(error.kind(), "cannot build '{}': {}", source.name, error.what());
  }
  dump(compiled, "bin", compiled.code.bytes);
}

Compiled compile_expanded(const ExpandedSource& source, const BuildOptions& options,
                          const Builder& builder) {
  backend::Job job;
  Compiled compiled = plan(source, options, builder, job);
  fetch_code(compiled, job, source, builder.compiler);
  return compiled;
}

/// A hash of all that a translation depends on, but for the files that the source includes.
std::string key_of_request(const Source& source, const BuildOptions& options,
                           const Builder& builder) {
  const backend::Target target = builder.compiler.target();
  RecordWriter key;
  key.text(okl::translator_identity).text(source.name).text(source.text);
  key.text(target.dialect).text(target.identity).number(target.vector_bytes);
  key.number(builder.gpu_compute_units).texts(builder.compiler.flags(options.language));
  detail::write_options(key, options);
  key.texts(options.include_paths).texts(options.forced_includes).number(options.is_lenient);
  key.number(options.expand_before_paste).number(options.allow_missing_headers);
  key.number(options.defines.size());
  for (const auto& [name, value] : options.defines) key.text(name).text(value.text());
  for (const auto& [name, text] : options.headers) key.text(name).text(text);
  return key.hash();
}

void remember(const std::string& key, const Compiled& compiled) {
  RecordWriter writer;
  writer.number(translation_version).text(key);
  detail::write_translation(writer, compiled);
  detail::store_translation(key, writer.sealed());
}

/// Nothing unless the cache has both the translation and its code.
std::optional<Compiled> recall(const std::string& key, const BuildOptions& options,
                               const backend::Compiler& compiler) {
  if (!environment_variable("KILN_DUMP_DIR").empty()) return std::nullopt;
  const std::string bytes = detail::find_translation(key);
  std::optional<RecordReader> reader = RecordReader::open(bytes);
  if (!reader || reader->number() != translation_version || reader->text() != key) {
    return std::nullopt;
  }
  Compiled compiled = detail::read_translation(*reader);
  auto code = detail::find_code({.compiler = options.compiler, .key = compiled.key}, compiler);
  if (!code) return std::nullopt;
  compiled.code = std::move(*code);
  return compiled;
}

/// A binary holds the expanded source beside the code, so that it outlives its hardware and
/// release.
Binary compile_to_binary(const Source& source, const BuildOptions& options,
                         const Builder& builder) {
  const ExpandedSource expanded = detail::expand(source, options);
  const Compiled compiled = compile_expanded(expanded, options, builder);
  RecordWriter writer;
  writer.text(binary_magic).number(binary_version);
  writer.text(source.name).text(detail::self_contained_text(expanded));
  detail::write_options(writer, options);
  writer.texts(options.include_paths).text(compiled.key);
  detail::write_code(writer, compiled.code);

  Binary binary{writer.sealed(), {}, compiled.code.log};
  if (options.language != Language::okl) binary.kernels = compiled.code.resources;
  for (const okl::KernelInfo& kernel : compiled.kernels) {
    binary.kernels[kernel.name] = compiled.resources_of(kernel);
  }
  return binary;
}

Compiled open_binary(std::string_view bytes, const Builder& builder) {
  std::optional<RecordReader> reader = RecordReader::open(bytes);
  if (!reader || reader->text() != binary_magic) {
    fail(ErrorKind::invalid_argument, "these {} bytes are not a Kiln binary, or it is damaged",
         bytes.size());
  }
  const std::uint64_t version = reader->number();
  require(version <= binary_version, "this binary has format {}; this release reads up to {}",
          version, binary_version);
  const std::string name(reader->text());
  const Source source(name, reader->text());
  BuildOptions options = detail::read_options(*reader);
  options.include_paths = reader->texts();

  const ExpandedSource expanded = detail::expand(source, options);
  backend::Job job;
  Compiled compiled = plan(expanded, options, builder, job);
  if (reader->text() == compiled.key) {
    compiled.code = detail::read_code(*reader);
  } else {
    fetch_code(compiled, job, expanded, builder.compiler);
  }
  return compiled;
}

}  // namespace

KernelResources Compiled::resources_of(const okl::KernelInfo& kernel) const {
  KernelResources most;
  for (const okl::Entry& entry : kernel.entries) {
    most.shared_bytes = std::max(most.shared_bytes, entry.shared_bytes);
    const auto found = code.resources.find(entry.name);
    if (found == code.resources.end()) continue;
    const KernelResources& used = found->second;
    most.registers = std::max(most.registers, used.registers);
    most.spill_bytes = std::max(most.spill_bytes, used.spill_bytes);
    most.stack_bytes = std::max(most.stack_bytes, used.stack_bytes);
    most.shared_bytes = std::max(most.shared_bytes, used.shared_bytes + entry.dynamic_shared_bytes);
  }
  return most;
}

std::shared_ptr<detail::Program> detail::ProgramMemo::find(const std::string& key) {
  const std::lock_guard lock(mutex_);
  const auto found = programs_.find(key);
  return found == programs_.end() ? nullptr : found->second.lock();
}

std::shared_ptr<detail::Program> detail::ProgramMemo::find_or_load(
    const std::shared_ptr<Hardware>& hardware, const std::string& key,
    const std::function<Compiled()>& compile) {
  const std::pair job(fork_depth(), key);
  std::unique_lock lock(mutex_);
  while (under_way_.contains(job)) {
    const std::shared_future<void> done = under_way_[job];
    lock.unlock();
    done.wait();
    lock.lock();
  }
  if (const auto found = programs_.find(key); found != programs_.end()) {
    if (std::shared_ptr<Program> program = found->second.lock()) return program;
  }
  std::promise<void> done;  // Its end wakes those who wait.
  under_way_[job] = done.get_future();
  lock.unlock();
  auto program = std::make_shared<Program>();
  program->hardware = hardware;
  try {
    program->compiled = compile();
    program->module = hardware->driver->load(program->compiled.code.bytes);
  } catch (...) {
    lock.lock();
    under_way_.erase(job);
    throw;
  }

  lock.lock();
  under_way_.erase(job);
  recent_.push_back(program);
  if (recent_.size() > recent_count) recent_.pop_front();
  std::erase_if(programs_, [](const auto& entry) { return entry.second.expired(); });
  programs_[key] = program;
  return program;
}

Kernel Device::build(const std::string& path, std::string_view kernel,
                     const Defines& defines) const {
  return build(Source::from_file(path), kernel, {.defines = defines});
}

Kernel Device::build(const Source& source, std::string_view kernel,
                     const BuildOptions& options) const {
  return detail::make_kernel(state_, detail::build_program(*state_, source, options), kernel);
}

std::shared_ptr<detail::Program> detail::build_program(const DeviceState& device,
                                                       const Source& source,
                                                       const BuildOptions& options) {
  const Builder builder = builder_of(*device.hardware);
  const backend::Compiler& compiler = builder.compiler;
  const std::string located = compiler.locate(options.compiler);
  const std::string request = key_of_request(source, options, builder);
  // A source that needs nothing from outside is known by the request, in memory and in the cache.
  const auto build = [&](const std::string& key, const std::function<Compiled()>& compile) {
    return device.programs->find_or_load(device.hardware, key + located, compile);
  };
  if (auto known = device.programs->find(request + located)) return known;
  if (auto stored = recall(request, options, compiler)) {
    return build(request, [&] { return std::move(*stored); });
  }
  const ExpandedSource expanded = expand(source, options);
  const bool is_okl = options.language == Language::okl;
  const bool is_closed = is_okl && !expanded.tokens.looked_outside;
  RecordWriter with_files;
  with_files.text(request).text(expanded.fingerprint);
  for (const auto* file : expanded.tokens.files) with_files.text(file->name).text(file->text);
  const std::string key = is_closed ? request : with_files.hash();
  if (auto prebuilt = find_prebuilt(expanded, options, compiler)) {
    try {
      return build(key, [&] { return std::move(*prebuilt); });
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a driver may be too old for the code.
    }
  }
  return build(key, [&] {
    if (auto stored = is_closed ? std::nullopt : recall(key, options, compiler)) return *stored;
    Compiled compiled = compile_expanded(expanded, options, builder);
    if (is_okl && compiled.kernels.front().tree == nullptr) remember(key, compiled);
    return compiled;
  });
}

Compiled detail::compile_with(const backend::Compiler& compiler, const ExpandedSource& source) {
  return compile_expanded(source, {}, {compiler});
}

void detail::write_translation(RecordWriter& writer, const Compiled& compiled) {
  writer.text(compiled.source_name).number(compiled.has_host_entries).text(compiled.key);
  writer.number(compiled.kernels.size());
  for (const okl::KernelInfo& kernel : compiled.kernels) okl::write_kernel(writer, kernel);
}

Compiled detail::read_translation(RecordReader& reader) {
  Compiled compiled{std::string(reader.text()), Language::okl, reader.number() != 0};
  compiled.key = reader.text();
  for (std::uint64_t left = reader.number(); left > 0; --left) {
    compiled.kernels.push_back(okl::read_kernel(reader));
  }
  return compiled;
}

Binary Device::compile(const Source& source, const BuildOptions& options) const {
  return compile_to_binary(source, options, builder_of(*state_->hardware));
}

Kernel Device::load(std::string_view binary_bytes, std::string_view kernel) const {
  auto program = state_->programs->find_or_load(state_->hardware, hash_of(binary_bytes), [&] {
    return open_binary(binary_bytes, builder_of(*state_->hardware));
  });
  return detail::make_kernel(state_, std::move(program), kernel);
}

std::string cache_entry(const Device& device, const Source& source, const BuildOptions& options) {
  const Builder builder = builder_of(*detail::Access::state(device)->hardware);
  const ExpandedSource expanded = detail::expand(source, options);
  backend::Job job;
  Compiled compiled = plan(expanded, options, builder, job);
  fetch_code(compiled, job, expanded, builder.compiler);
  return detail::entry_of(job, builder.compiler, compiled.code);
}

Binary compile(const Source& source, const BuildOptions& options, std::string_view target) {
  const std::size_t colon = target.find(':');
  const std::string_view architecture =
      colon == std::string_view::npos ? "" : target.substr(colon + 1);
  // After a device's colon stand "1", "1.0" or "1@0/2"; Intel numbers architectures as "12.60.7".
  const bool is_index = architecture.find_first_not_of("0123456789.@/") == std::string_view::npos &&
                        std::ranges::count(architecture, '.') < 2;
  if (is_index || architecture == "current") return Device(target).compile(source, options);
  const backend::Backend& backend = backend::find(target.substr(0, colon));
  require(backend.cross_compiler != nullptr, "'{}' compiles only for a device that is present",
          backend.name);
  return compile_to_binary(source, options, {*backend.cross_compiler(architecture)});
}

}  // namespace kiln
