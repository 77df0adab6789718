// Distributions ship fmt as a shared library only, and its header-only mode adds seconds to every
// file. This file compiles, once, the functions that <fmt/core.h> leaves to the library.
#define FMT_HEADER_ONLY
#include <fmt/format.h>

namespace {

[[gnu::used]] std::string (*const vformat)(fmt::string_view, fmt::format_args) = &fmt::vformat;
[[gnu::used]] void (*const vprint)(std::FILE*, fmt::string_view, fmt::format_args) = &fmt::vprint;
[[gnu::used]] void (*const vprint_out)(fmt::string_view, fmt::format_args) = &fmt::vprint;
[[gnu::used]] void (*const assert_fail)(const char*, int, const char*) = &fmt::detail::assert_fail;

}  // namespace
