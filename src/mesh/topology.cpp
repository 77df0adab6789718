#include "kiln/mesh/topology.hpp"

#include "mesh/skeleton.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

using Sides = std::array<Face, 2>;

const meshing::Entities& entities_of(const Topology::State& state, int dimension) {
  require(dimension >= 0 && dimension <= state.dimension,
          "a mesh of {} dimensions has no entities of dimension {}", state.dimension, dimension);
  return state.entities(dimension);
}

void check_element(const Topology::State& state, std::int32_t element) {
  const std::int32_t count = meshing::count_of(state.blocks);
  require(element >= 0 && element < count, "a mesh of {} elements has none at index {}", count,
          element);
}

const fe::Frame* find(const std::unordered_map<std::int32_t, fe::Frame>& turns, std::int32_t key) {
  const auto found = turns.find(key);
  return found == turns.end() ? nullptr : &found->second;
}

std::vector<Sides> find_interior(const Topology::State& state) {
  const meshing::Rows<meshing::Slot>& across = state.entities(state.dimension - 1).across;
  std::vector<Sides> faces = meshing::collect<Sides>(
      state.own_blocks(), [&](std::int32_t element, const auto&, std::vector<Sides>& list) {
        int local = 0;
        for (const meshing::Slot slot : across[element]) {
          const Face here{element, local++}, there = meshing::face_of(slot);
          if (state.whole(element) < state.whole(there.element)) list.push_back({here, there});
        }
      });
  const auto links = faces.insert(faces.end(), state.ties.faces.begin(), state.ties.faces.end());
  std::inplace_merge(faces.begin(), links, faces.end());
  return faces;
}

}  // namespace

std::int32_t Topology::count(int dimension) const { return entities_of(*state_, dimension).count; }

std::span<const std::int32_t> Topology::entities(std::int32_t element, int dimension) const {
  check_element(*state_, element);
  return entities_of(*state_, dimension).numbers[element];
}

std::span<const std::uint8_t> Topology::orientations(std::int32_t element, int dimension) const {
  check_element(*state_, element);
  return entities_of(*state_, dimension).orientations[element];
}

const fe::Frame* Topology::turn(std::int32_t element, int dimension, int index) const {
  const std::size_t count = entities(element, dimension).size();
  require(index >= 0 && static_cast<std::size_t>(index) < count,
          "an element has no entity {} of dimension {}", index, dimension);
  const meshing::Ties& ties = state_->ties;
  if (ties.turns[dimension].empty()) return nullptr;
  return find(ties.turns[dimension], ties.base->number(dimension, {element, index}));
}

const fe::Frame* Topology::own_turn(int dimension, std::int32_t entity) const {
  return find(state_->ties.own_turns.at(dimension), entity);
}

std::int64_t Topology::label(int dimension, std::int32_t entity) const {
  require(entity >= 0 && entity < count(dimension), "the mesh has no entity {} of dimension {}",
          entity, dimension);
  return state_->label(dimension, entity);
}

std::span<const Face> Topology::boundary() const noexcept { return state_->boundary; }

std::span<const Sides> Topology::interior_faces() const {
  require(!state_->part || state_->has_ghosts(),
          "interior faces on several ranks need ghosts: use mesh.with_ghosts(), fe::read_mesh or "
          "fe::box");
  return state_->interior.get([&] { return find_interior(*state_); });
}

}  // namespace kiln
