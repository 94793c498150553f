#include "models/training/pool.h"

#include <algorithm>

#include <fmt/format.h>

#include "core/features/features.h"
#include "models/dataset/cell_values.h"
#include "models/training/options.h"

namespace flowsieve {
namespace {

bool is_meant_by(const std::string& word, std::size_t feature) {
  if (word == "default") return !describes_host_or_path(feature);
  if (word == "published") return std::ranges::count(kPublishedFeatures, feature) > 0;
  return word == "all" || word == feature_names()[feature];
}

using Series = std::vector<std::string>;

// Moves stem1, stem2, ... out of the pool, for as far as it has them.
Series take_series(std::vector<std::string>& pool, std::string_view stem) {
  Series series;
  while (std::erase(pool, fmt::format("{}{}", stem, series.size() + 1)) > 0) {
    series.push_back(fmt::format("{}{}", stem, series.size() + 1));
  }
  return series;
}

class PatternList {
 public:
  void add(std::span<const std::string> features, std::uint8_t shift) {
    if (patterns_.size() == kMaxPatterns) return;
    Pattern& pattern = patterns_.emplace_back();
    for (const std::string& feature : features) pattern.push_back({feature, shift});
  }

  void add_neighbours(std::span<const std::string> series, std::size_t length, std::uint8_t shift) {
    for (std::size_t first = 0; first + length <= series.size(); ++first) {
      add(series.subspan(first, length), shift);
    }
  }

  std::vector<Pattern> take() { return std::move(patterns_); }

 private:
  std::vector<Pattern> patterns_;
};

}  // namespace

std::vector<std::string> flow_feature_pool(std::span<const std::string> words, WindowSpec window) {
  const auto features_meant_by = [&](std::span<const std::string> some) {
    std::vector<std::string> names;
    for (std::size_t feature = 0; feature < kFeatureCount; ++feature) {
      const auto means = [&](const std::string& word) { return is_meant_by(word, feature); };
      if (applies_to(feature, window) && std::ranges::any_of(some, means)) {
        names.push_back(feature_names()[feature]);
      }
    }
    return names;
  };
  for (const std::string& word : words) {
    if (!features_meant_by({&word, 1}).empty()) continue;
    throw BadRequest(fmt::format(
        "{} is no feature of a `{}` window of {}; choose from default, published, all, {}",
        in_quotes(word), name_of(window.kind), window.length,
        fmt::join(features_meant_by(std::array{std::string("all")}), ", ")));
  }
  return features_meant_by(words);
}

std::vector<Pattern> match_patterns(std::span<const std::string> pool) {
  std::vector<std::string> rest(pool.begin(), pool.end());
  const Series sizes = take_series(rest, "data");
  const Series runs = take_series(rest, "run");
  PatternList list;
  for (const std::uint8_t shift : {0, 2, 4, 7}) list.add_neighbours(sizes, 1, shift);
  list.add_neighbours(sizes, 2, 0);
  for (std::size_t last = 2; last < sizes.size(); ++last) {
    list.add(std::array{sizes.front(), sizes[last]}, 0);
    list.add(std::span(sizes).first(last + 1), 0);
  }
  for (const std::uint8_t shift : {0, 3, 6}) list.add_neighbours(runs, 1, shift);
  list.add_neighbours(runs, 2, 0);
  for (const std::uint8_t shift : {0, 4}) list.add_neighbours(rest, 1, shift);
  return list.take();
}

}  // namespace flowsieve
