// With Mesh.PartitionOldStyleMsh2 = 0, Gmsh moves elements out of their groups into new ones, named
// as "_part{2}_physical{5}_dim{2}" for what partition 2 has of surface group 5. A cut between
// partitions lists them all, as "_part{1,2}", with the groups of the entity that it cuts.
#include <optional>

#include "io/gmsh/file.hpp"
#include "support/text.hpp"

namespace kiln::meshing {
namespace {

/// The group that such a name stands for, or 0 for none. Nothing if it is an ordinary name.
std::optional<int> original_group(std::string_view name) {
  const std::vector<std::string> words = split(name, "{}");
  if (words.size() != 6 || words[0] != "_part" || words[2] != "_physical" || words[4] != "_dim") {
    return std::nullopt;
  }
  const auto group = parse_count(words[3].substr(words[3].starts_with('-') ? 1 : 0));
  if (!group || *group > INT32_MAX) return std::nullopt;
  return words[1].find(',') == std::string::npos ? static_cast<int>(*group) : 0;
}

}  // namespace

void restore_groups(GmshFile& file) {
  std::map<std::pair<int, int>, int> originals;
  for (const auto& [key, name] : file.names) {
    if (const std::optional<int> group = original_group(name)) originals[key] = *group;
  }
  if (originals.empty()) return;
  std::erase_if(file.names, [&](const auto& entry) { return originals.contains(entry.first); });
  for (auto& [block, node_tags] : file.elements) {
    for (int& group : block.groups) {
      const auto found = originals.find({fe::reference_cell(block.shape).dimension, group});
      if (found != originals.end()) group = found->second;
    }
    std::erase(block.groups, 0);
  }
}

}  // namespace kiln::meshing
