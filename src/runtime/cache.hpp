#pragma once
#include <functional>
#include <string>

#include "runtime/backend.hpp"
#include "support/record.hpp"

namespace kiln::detail {

/// Writes a file of the cache, and makes its missing folders for this user alone: the cache holds
/// code that gets run. A full or read-only cache costs time, not correctness, so it is no error.
void write_cache_file(const std::string& path, std::string_view content);

void write_code(RecordWriter& writer, const backend::Code& code);
[[nodiscard]] backend::Code read_code(RecordReader& reader);

/// The bytes that the cache keeps for `job`.
[[nodiscard]] std::string entry_of(const backend::Job& job, const backend::Compiler& compiler,
                                   const backend::Code& code);

/// The code stored under `job.key`, unless it is damaged or the compiler has changed since.
[[nodiscard]] std::optional<backend::Code> find_code(const backend::Job& job,
                                                     const backend::Compiler& compiler);

/// What the translator made of a source, as it was stored under `key`; empty if nothing was.
[[nodiscard]] std::string find_translation(std::string_view key);
void store_translation(std::string_view key, std::string_view bytes);

/// The code stored under `job.key`. If there is none, compiles `job` and stores the result. Where
/// no compiler is installed, any is accepted.
[[nodiscard]] backend::Code find_or_compile(const backend::Job& job,
                                            const backend::Compiler& compiler);

/// Stands between a miss in the cache and the compiler, so that another process can do the work. It
/// returns what `compile` returns, here or there.
using CodeSource = std::string (*)(const std::string& key,
                                   const std::function<std::string()>& compile);
void set_code_source(CodeSource source);
[[nodiscard]] bool has_code_source();

}  // namespace kiln::detail
