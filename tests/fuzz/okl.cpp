// Any text must yield a translation or a located error, in every dialect.
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "kiln/error.hpp"
#include "okl/preprocessor.hpp"
#include "okl/translate.hpp"

namespace {

void require_located(const kiln::Error& error) {
  const std::string_view message = error.what();
  const bool has_line = message.find(": error: ") != std::string_view::npos;
  if (error.kind() == kiln::ErrorKind::compilation && has_line) return;
  std::fprintf(stderr, "not a located error: %s\n", error.what());
  std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace kiln::okl;
  const SourceText source{"k.okl", {reinterpret_cast<const char*>(data), size}};
  try {
    const Preprocessed input = preprocess(
        source,
        {.headers = {source}, .expand_before_pasting = size % 2 == 1, .is_lenient = size % 4 >= 2});
    for (const std::string_view name : dialect_names()) (void)translate(input, *find_dialect(name));
    (void)translate(input, *find_dialect("pocl"));
  } catch (const kiln::Error& error) {
    require_located(error);
  }
  return 0;
}
