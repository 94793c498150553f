// Real traffic repeats itself: most flows look exactly like some other. A profile is one distinct
// combination of features and protocol, and is encoded and scored once.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/dataset/dataset.h"

namespace flowsieve {

using Profile = std::uint32_t;

struct Profiles {
  std::vector<std::string> columns;
  Matrix<float> features;
  std::vector<std::optional<Protocol>> protocols;
  std::vector<Profile> of_row;

  std::size_t size() const { return protocols.size(); }
};

Profiles find_profiles(const Dataset& dataset, std::span<const std::string> columns);

// The rows' profiles, with ⌈√n⌉ kept of every n that are alike. That keeps what repeats say, and
// stops one chatty program from outweighing the rest.
std::vector<Profile> thinned(const Profiles& profiles, std::span<const Row> rows);

}  // namespace flowsieve
