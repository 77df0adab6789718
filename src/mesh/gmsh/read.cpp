#include "mesh/gmsh/file.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"

namespace kiln {
namespace {

meshing::GmshFile parse_file(const std::string& path) {
  const std::string bytes = read_file(path);
  std::string_view content = bytes;
  require(!content.starts_with("\xFF\xFE") && !content.starts_with("\xFE\xFF"),
          "{}: the file is UTF-16 text, which Gmsh neither writes nor reads; save it as UTF-8",
          path);
  require(!content.starts_with("\x1F\x8B"), "{}: the file is compressed; unpack it with gunzip",
          path);
  if (content.starts_with("\xEF\xBB\xBF")) content.remove_prefix(3);
  return meshing::parse_gmsh(path, content);
}

}  // namespace

Mesh Mesh::read(const std::string& path) {
  meshing::GmshFile file = parse_file(path);
  try {
    MeshData data = meshing::convert_gmsh(file);
    file = {};
    return Mesh(std::move(data));
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", path, error.what());
  }
}

}  // namespace kiln
