#include "models/training/candidate_features.h"

#include <algorithm>

#include <fmt/format.h>

#include "core/features/features.h"
#include "models/chain/encoding.h"
#include "models/dataset/cell_values.h"

namespace flowsieve {
namespace {

// Later in a window, the order of packets depends more on the path than on the program.
constexpr std::size_t kInOrder = 6;

bool is_meant_by(const std::string& word, std::size_t feature, WindowSpec window, Kernel kernel) {
  // Totals would only repeat what the match kernel's patterns of sizes and runs already say.
  if (word == "default" && kernel == Kernel::kMatch)
    return feature < kPacket || (feature >= kClientData && window.length > kInOrder);
  if (word == "default") return feature < kTurns && !describes_host_or_path(feature);
  if (word == "shape") return feature >= kTurns && feature <= kClientSmallest;
  if (word == "published") return std::ranges::count(kPublishedFeatures, feature) > 0;
  // The next needs a column that a table may lack, and each side's sizes repeat the window's.
  if (word == "all") return feature < kOverUdp;
  return word == feature_names()[feature];
}

using Series = std::vector<std::string>;

// Moves stem1, stem2, ... out of the features, for as far as it has them.
Series take_series(std::vector<std::string>& features, std::string_view stem) {
  Series series;
  while (std::erase(features, fmt::format("{}{}", stem, series.size() + 1)) > 0) {
    series.push_back(fmt::format("{}{}", stem, series.size() + 1));
  }
  return series;
}

class PatternList {
 public:
  void add(Pattern pattern) {
    if (patterns_.size() < kMaxPatterns) patterns_.push_back(std::move(pattern));
  }

  void add(std::span<const std::string> features, std::uint8_t shift) {
    Pattern pattern;
    for (const std::string& feature : features) pattern.push_back({feature, shift});
    add(std::move(pattern));
  }

  void add_prefixes(std::span<const std::string> series, std::size_t shortest, std::uint8_t shift) {
    for (std::size_t length = shortest; length <= series.size(); ++length)
      add(series.first(length), shift);
  }

  void add_neighbours(std::span<const std::string> series, std::size_t length, std::uint8_t shift) {
    for (std::size_t first = 0; first + length <= series.size(); ++first) {
      add(series.subspan(first, length), shift);
    }
  }

  void add_anywhere(std::span<const std::string> series, std::size_t length, std::uint8_t shift) {
    const std::size_t first = patterns_.size();
    add_neighbours(series, length, shift);
    for (Pattern& pattern : std::span(patterns_).subspan(first)) pattern.front().anywhere = true;
  }

  std::vector<Pattern> take() { return std::move(patterns_); }

 private:
  std::vector<Pattern> patterns_;
};

}  // namespace

std::vector<std::string> candidate_features(std::span<const std::string> words, WindowSpec window,
                                            Kernel kernel) {
  std::vector<std::string> names;
  for (std::size_t feature = 0; feature < kFeatureCount; ++feature) {
    const auto means = [&](const std::string& word) {
      return is_meant_by(word, feature, window, kernel);
    };
    if (applies_to(feature, window) && std::ranges::any_of(words, means))
      names.push_back(feature_names()[feature]);
  }
  return names;
}

void check_feature_words(std::span<const std::string> words, WindowSpec window) {
  const auto meant_by = [&](const std::string& word) {
    return candidate_features({&word, 1}, window, Kernel::kGaussian);
  };
  for (const std::string& word : words) {
    if (!meant_by(word).empty()) continue;
    throw BadRequest(fmt::format(
        "{} is no feature of a `{}` window of {}; choose from default, shape, published, all, {}",
        in_quotes(word), name_of(window.kind), window.length, fmt::join(meant_by("all"), ", ")));
  }
}

std::vector<std::string> candidate_columns(std::span<const std::string> words,
                                           const Dataset& table) {
  std::vector<std::string> features;
  for (const std::string& word : words) {
    const std::string name = lower_case(trimmed(word));
    if (std::ranges::count(table.columns, name) == 0) {
      if (name == "default" || name == "all") return table.columns;
      throw BadRequest(fmt::format("the table has no column {}; choose from {}", in_quotes(word),
                                   fmt::join(table.columns, ", ")));
    }
    if (std::ranges::count(features, name) == 0) features.push_back(name);
  }
  return features;
}

std::vector<std::string> with_stage_features(std::vector<std::string> features,
                                             std::span<const StageAxes> stages) {
  for (const StageAxes& stage : stages) {
    for (const Axis& axis : stage.axes) {
      if (std::ranges::count(features, axis.feature) == 0) features.push_back(axis.feature);
    }
  }
  return features;
}

void require_in_window(std::span<const std::string> features, WindowSpec window) {
  for (const std::string& name : features) {
    if (applies_to(column_of(name, feature_names()), window)) continue;
    throw BadRequest(fmt::format("{} is no feature of a `{}` window of {}", in_quotes(name),
                                 name_of(window.kind), window.length));
  }
}

std::vector<Pattern> match_patterns(std::span<const std::string> features) {
  std::vector<std::string> rest(features.begin(), features.end());
  const Series sizes = take_series(rest, "data");
  const Series runs = take_series(rest, "run");
  const auto start_of = [](std::span<const std::string> series) {
    return series.first(std::min(series.size(), kInOrder));
  };
  PatternList list;
  for (const auto series : {start_of(sizes), start_of(runs)}) {
    for (const std::uint8_t shift : {0, 3, 6}) list.add_neighbours(series, 1, shift);
    list.add_neighbours(series, 2, 0);
    list.add_prefixes(series, 3, 0);
  }
  list.add_prefixes(start_of(sizes), 2, 3);
  list.add_neighbours(start_of(runs), 2, 3);
  if (sizes.size() > kInOrder) {
    const Series client = take_series(rest, "client");
    const Series server = take_series(rest, "server");
    for (const std::uint8_t shift : {0, 3}) list.add_anywhere(sizes, 1, shift);
    list.add_anywhere(sizes, 2, 0);
    for (const std::uint8_t shift : {0, 3, 6}) list.add_neighbours(client, 1, shift);
    for (const std::uint8_t shift : {0, 4}) list.add_neighbours(server, 1, shift);
    list.add_neighbours(client, 2, 0);
    for (const std::uint8_t shift : {0, 4})
      list.add_neighbours(std::span(runs).subspan(start_of(runs).size()), 1, shift);
    // What the client goes on to send, to a server with such a first answer.
    for (std::size_t at = 1; runs.size() >= 2 && at < client.size(); ++at) {
      list.add({{runs[0], 0}, {client[at], 4}});
      list.add({{runs[1], 2}, {client[at], 5}});
    }
  }
  if (runs.size() >= 2) {
    // A request's exact size, and roughly that of its answer, which often holds a certificate.
    for (const std::uint8_t shift : {2, 5}) list.add({{runs[0], 0}, {runs[1], shift}});
  }
  for (const std::uint8_t shift : {0, 4}) list.add_neighbours(rest, 1, shift);
  return list.take();
}

}  // namespace flowsieve
