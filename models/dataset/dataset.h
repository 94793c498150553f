// Labelled flows, or rows of named numbers: all that training and evaluation know of their input.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/flow/observation.h"
#include "models/chain/class_names.h"
#include "models/dataset/matrix.h"

namespace flowsieve {

struct FlowRow;

using Row = std::uint32_t;
using Rows = std::vector<Row>;

// The cells of a table that are not numbers. models/tabular/table.h reads and writes them.
struct Texts {
  static constexpr std::uint32_t kNumber = UINT32_MAX;

  Matrix<std::uint32_t> cells;  // ids
  std::vector<std::string> by_id;
  std::unordered_map<std::string, std::uint32_t> ids;
};

// The start of a row that has none. It sorts before every time.
inline constexpr Time kNoStart = Time::min();

// What ties a row to others, so that they are not independent evidence. Each is a hash.
struct Origin {
  std::optional<std::uint64_t> client;
  std::uint64_t exchange = 0;  // the same for rows with the same sizes, or the same cells
  std::uint64_t identity = 0;  // the same for rows that agree in all that was read: copies
  bool answered = true;        // false for UDP in one direction, such as announcements
  bool midway = false;         // a UDP flow that is known not to be seen from its start
};

struct Dataset {
  // Of flows: the longest window that a look will read, and what each flow showed.
  WindowSpec window;
  std::vector<Observation> windows;
  std::vector<std::vector<Datagram>> datagrams;

  // Of other tables, and of flows after `tabulate`.
  std::vector<std::string> columns;
  Matrix<float> features;
  std::optional<Texts> texts;  // only for a table that is not of flows

  ClassNames names;
  std::vector<ClassId> labels;
  std::vector<Time> starts;
  std::vector<Origin> origins;

  // Each of these holds only the rows that have a value. Ask `covers` before indexing one.
  std::vector<Protocol> protocols;
  std::vector<std::uint64_t> bytes;

  // Flows that were left out.
  std::uint64_t unlabelled = 0;
  std::uint64_t unclassifiable = 0;

  std::uint64_t without_rhythm = 0;  // flows from tables that have no columns for it

  std::size_t size() const { return labels.size(); }
  bool of_flows() const { return !windows.empty(); }
  Trace trace(Row row) const { return {windows[row], datagrams[row]}; }
  bool covers(const auto& column) const { return column.size() == size(); }
};

// False if the flow is left out, for want of a label or because no model could name it.
bool add_flow(Dataset& dataset, const FlowRow& row);

// Cuts the flows' windows to this length, if they are longer.
void shorten_windows(Dataset& dataset, std::uint8_t length);

// Gives flows the columns of feature_names(), for methods that take one look.
void tabulate(Dataset& dataset);

std::uint64_t hash_of(std::span<const std::byte> bytes, std::uint64_t seed = 0);

// Adds what any row has besides its features. The origin's identity gets all of it mixed in.
void add_labelled(Dataset& dataset, std::string_view label, std::optional<Time> start,
                  Origin origin, std::uint64_t bytes = 0);

Rows all_rows(const Dataset& dataset);

// The rows in that order, with the same ids for their labels.
Dataset subset(const Dataset& dataset, std::span<const Row> rows);

// Indexed by ClassId.
std::vector<std::uint64_t> count_labels(const Dataset& dataset, std::span<const Row> rows);

}  // namespace flowsieve
