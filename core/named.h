// An outcome is named once, in a table. Counters, metric labels and messages come from its row.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace flowsieve {

template <typename Enum>
struct Named {
  Enum value;
  std::string_view name;
  std::string_view meaning;
};

template <typename Enum>
Named(Enum, const char*, const char*) -> Named<Enum>;

template <typename Enum>
constexpr std::size_t index_of(Enum value) {
  return static_cast<std::size_t>(value);
}

// Tables are indexed by value, so each one asserts this.
template <typename Enum, std::size_t N>
constexpr bool in_enum_order(const std::array<Named<Enum>, N>& table) {
  for (std::size_t row = 0; row < N; ++row) {
    if (index_of(table[row].value) != row) return false;
  }
  return true;
}

template <typename Enum, std::size_t N>
constexpr std::optional<Enum> find_named(const std::array<Named<Enum>, N>& table,
                                         std::string_view name) {
  for (const auto& row : table) {
    if (row.name == name) return row.value;
  }
  return std::nullopt;
}

// "a, b, c" for a table of Named rows.
std::string list_names(const auto& table) {
  std::string list;
  for (const auto& row : table) list.append(list.empty() ? "" : ", ").append(row.name);
  return list;
}

}  // namespace flowsieve
