#include "models/training/profiles.h"

#include <unordered_map>

#include <boost/container_hash/hash.hpp>

#include "models/chain/encoding.h"

namespace flowsieve {

Profiles find_profiles(const Dataset& dataset, std::span<const std::string> columns) {
  Profiles profiles{.columns = {columns.begin(), columns.end()},
                    .features = Matrix<float>(columns.size())};
  std::vector<std::size_t> sources;
  for (const std::string& name : columns) sources.push_back(column_of(name, dataset.columns));

  using Key = std::pair<std::vector<float>, Protocol>;
  std::unordered_map<Key, Profile, boost::hash<Key>> known;
  const bool has_protocols = dataset.covers(dataset.protocols);
  Key key;
  for (Row row = 0; row < dataset.size(); ++row) {
    key.first.clear();
    for (const std::size_t source : sources) key.first.push_back(dataset.features[row][source]);
    if (has_protocols) key.second = dataset.protocols[row];
    const auto [entry, is_new] = known.try_emplace(key, static_cast<Profile>(known.size()));
    profiles.of_row.push_back(entry->second);
    if (!is_new) continue;
    profiles.features.push_back(key.first);
    profiles.protocols.push_back(has_protocols ? std::optional(key.second) : std::nullopt);
  }
  return profiles;
}

std::vector<Profile> thinned(const Profiles& profiles, std::span<const Row> rows) {
  struct Repeats {
    std::uint64_t seen = 0;
    std::uint64_t kept = 0;
  };
  std::vector<Repeats> repeats(profiles.size());
  std::vector<Profile> kept;
  for (const Row row : rows) {
    Repeats& count = repeats[profiles.of_row[row]];
    if (++count.seen <= count.kept * count.kept) continue;
    ++count.kept;
    kept.push_back(profiles.of_row[row]);
  }
  return kept;
}

}  // namespace flowsieve
