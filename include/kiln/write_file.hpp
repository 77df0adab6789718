#pragma once
#include <string>
#include <string_view>

namespace kiln {

/// Writes a file under a temporary name and renames it, so that readers see the old file or the
/// whole new one. Throws `ErrorKind::io`.
void write_file(const std::string& path, std::string_view content);

/// Throws now if `write_file` or `write_vtu` could not create `path`, so that no long computation
/// is lost to it.
void check_writable(const std::string& path);

}  // namespace kiln
