#include "kiln/cache.hpp"

#include <fmt/core.h>

#include <memory>

#include "cli/command.hpp"
#include "kernels/commands.hpp"
#include "modes.hpp"

namespace kiln::kernels {
namespace {

/// `verb` says what `work` has found, or done to the binaries that it counts.
void work_on_cache(cli::Command command, CacheContents (*work)(), const char* verb) {
  const auto as_occa = std::make_shared<bool>(false);
  command.flag("--occa", *as_occa, "Use the folder OCCA_CACHE_DIR, if that is set");
  command.on_report([as_occa, work, verb](bool as_json) {
    if (*as_occa) set_cache_folder(occa::detail::environment("OCCA_CACHE_DIR"));
    const std::string folder = cache_folder();
    const CacheContents contents = work();
    if (as_json) {
      cli::print_json(
          {{"cache_folder", folder}, {"binaries", contents.binaries}, {"bytes", contents.bytes}});
      return;
    }
    fmt::print("{} {} {} binar{}, {:.1f} MiB\n", folder.empty() ? "no cache" : folder, verb,
               contents.binaries, contents.binaries == 1 ? "y" : "ies",
               static_cast<double>(contents.bytes) / (1 << 20));
  });
}

}  // namespace

void add_cache(cli::Command& kiln) {
  cli::Command cache = kiln.subcommand("cache", "Inspect or empty the kernel cache");
  work_on_cache(cache.subcommand("info", "Show where the cache is and what it holds"),
                cache_contents, "holds");
  cli::Command clear = cache.subcommand("clear", "Remove the cache's binaries, and nothing else");
  static bool ignored = false;
  clear.flag("-a,--all,--kernels,-l,--locks,-y,--yes", ignored,
             "OCCA's flags, which change nothing");
  work_on_cache(clear, clear_cache, "is rid of");
}

}  // namespace kiln::kernels
