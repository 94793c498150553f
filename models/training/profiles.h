// Real traffic repeats itself: most flows look exactly like some other. A profile is one distinct
// combination of features and protocol at one look, and is encoded and scored once.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/dataset/dataset.h"

namespace flowsieve {

using Profile = std::uint32_t;

// Of a flow that a look is not taken at.
inline constexpr Profile kNoProfile = UINT32_MAX;

struct Profiles {
  std::vector<std::string> columns;
  Matrix<float> features;
  std::vector<std::optional<Protocol>> protocols;
  Matrix<Profile> of_row;  // one for each row or, of rhythm, one for each of its stretches

  std::size_t size() const { return protocols.size(); }
  bool has(Row row) const { return of_row[row].front() != kNoProfile; }
  std::span<const float> features_of(Row row) const { return features[of_row[row].front()]; }

  // Those of all these rows, with repeats.
  std::vector<Profile> of(std::span<const Row> rows) const;
};

// Of a table's rows, or of the windows of `look` packets that show more than one of `before`.
Profiles find_profiles(const Dataset& dataset, std::span<const std::string> columns,
                       Look look = kMaxWindowLength, Look before = 0);

Profiles find_rhythm_profiles(const Dataset& dataset);

// Keeps ⌈√n⌉ of every n that are alike. That keeps what repeats say, and stops one chatty program
// from outweighing the rest.
std::vector<Profile> thinned(const Profiles& profiles, std::span<const Profile> examples);

}  // namespace flowsieve
