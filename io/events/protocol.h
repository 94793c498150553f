// What the daemon and its clients agree on. docs/control.md describes the methods.
#pragma once

#include <cstddef>
#include <string_view>

namespace flowsieve {

inline constexpr const char* kDefaultSocket = "/run/flowsieve/control.sock";
inline constexpr const char* kDefaultAuditSocket = "/run/flowsieve/audit.sock";

inline constexpr std::size_t kLongestRequest = std::size_t{64} << 10;
inline constexpr std::size_t kLargestFlowPage = 10'000;

// The event follows, with `seq` as its first member.
inline constexpr std::string_view kEventOpening = R"({"jsonrpc":"2.0","method":"event","params":)";

// JSON-RPC's codes, and ours for a request that was understood and failed.
enum class RpcError : short {
  kParse = -32700,
  kInvalidRequest = -32600,
  kUnknownMethod = -32601,
  kInvalidParameters = -32602,
  kRefused = -32000,
};

}  // namespace flowsieve
