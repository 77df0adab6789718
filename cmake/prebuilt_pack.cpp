// Links in the file that kiln_prebuild wrote.
#include <string_view>

asm(".pushsection .rodata\n"
    "kiln_pack_start:\n"
    ".incbin \"" KILN_PACK
    "\"\n"
    "kiln_pack_end:\n"
    ".popsection");

extern "C" {
// NOLINTNEXTLINE(modernize-avoid-c-arrays)
[[gnu::visibility("hidden")]] extern const char kiln_pack_start[], kiln_pack_end[];
}

namespace kiln::detail {

std::string_view prebuilt_pack() { return {kiln_pack_start, kiln_pack_end}; }

}  // namespace kiln::detail
