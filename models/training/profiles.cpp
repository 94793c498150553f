#include "models/training/profiles.h"

#include <algorithm>
#include <unordered_map>

#include <boost/container_hash/hash.hpp>

#include "core/features/features.h"
#include "core/features/rhythm.h"
#include "core/flow/verdict.h"
#include "models/chain/encoding.h"

namespace flowsieve {
namespace {

class ProfileFinder {
 public:
  ProfileFinder(const Dataset& dataset, std::span<const std::string> columns,
                std::span<const std::string> all_columns, std::size_t per_row)
      : dataset_(dataset),
        profiles_{.columns = {columns.begin(), columns.end()},
                  .features = Matrix<float>(columns.size()),
                  .of_row = Matrix<Profile>(per_row, dataset.size())} {
    for (const std::string& name : columns) sources_.push_back(column_of(name, all_columns));
    for (Row row = 0; row < dataset.size(); ++row)
      std::ranges::fill(profiles_.of_row[row], kNoProfile);
  }

  void add(Row row, std::size_t place, std::span<const float> features) {
    const bool has_protocols = dataset_.covers(dataset_.protocols);
    key_.first.clear();
    for (const std::size_t source : sources_) key_.first.push_back(features[source]);
    if (has_protocols) key_.second = dataset_.protocols[row];
    const auto [entry, is_new] = known_.try_emplace(key_, static_cast<Profile>(known_.size()));
    profiles_.of_row[row][place] = entry->second;
    if (!is_new) return;
    profiles_.features.push_back(key_.first);
    profiles_.protocols.push_back(has_protocols ? std::optional(key_.second) : std::nullopt);
  }

  Profiles take() { return std::move(profiles_); }

 private:
  using Key = std::pair<std::vector<float>, Protocol>;

  const Dataset& dataset_;
  Profiles profiles_;
  std::vector<std::size_t> sources_;
  std::unordered_map<Key, Profile, boost::hash<Key>> known_;
  Key key_;
};

}  // namespace

std::vector<Profile> Profiles::of(std::span<const Row> rows) const {
  std::vector<Profile> all;
  for (const Row row : rows)
    std::ranges::remove_copy(of_row[row], std::back_inserter(all), kNoProfile);
  return all;
}

Profiles find_profiles(const Dataset& dataset, std::span<const std::string> columns, Look look,
                       Look before) {
  ProfileFinder finder(dataset, columns, dataset.of_flows() ? feature_names() : dataset.columns, 1);
  for (Row row = 0; row < dataset.size(); ++row) {
    if (!dataset.of_flows()) {
      finder.add(row, 0, dataset.features[row]);
    } else if (const Observation window = dataset.windows[row].first(look);
               window.count > before && !obstacle(window)) {
      finder.add(row, 0, features_of(window));
    }
  }
  return finder.take();
}

Profiles find_rhythm_profiles(const Dataset& dataset) {
  constexpr std::size_t kStretches = kMaxDatagrams / kStretch;
  ProfileFinder finder(dataset, rhythm_feature_names(), rhythm_feature_names(), kStretches);
  for (Row row = 0; row < dataset.size(); ++row) {
    for (std::size_t place = 0; place < kStretches; ++place) {
      const auto stretch =
          stretch_at(static_cast<Look>((place + 1) * kStretch), dataset.datagrams[row]);
      if (!stretch.empty()) finder.add(row, place, rhythm_of(stretch));
    }
  }
  return finder.take();
}

std::vector<Profile> thinned(const Profiles& profiles, std::span<const Profile> examples) {
  struct Repeats {
    std::uint64_t seen = 0;
    std::uint64_t kept = 0;
  };
  std::vector<Repeats> repeats(profiles.size());
  std::vector<Profile> kept;
  for (const Profile profile : examples) {
    Repeats& count = repeats[profile];
    if (++count.seen <= count.kept * count.kept) continue;
    ++count.kept;
    kept.push_back(profile);
  }
  return kept;
}

}  // namespace flowsieve
