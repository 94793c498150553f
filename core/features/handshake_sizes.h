// Sizes that follow from the arithmetic of a handshake, whatever the program or the network.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

namespace flowsieve {

// Whether a client's sizes, and the server's first, are those of BitTorrent's handshake (BEP 3).
// Its obfuscated form begins with a padded key each way, and then has the handshake in a packet of
// its own or at the end of the client's next message.
inline bool is_peer_handshake(std::span<const std::int32_t, 3> client, std::int32_t server) {
  constexpr std::int32_t kHandshake = 68;
  constexpr std::int32_t kKey = 96;
  constexpr std::int32_t kUnpaddedMessage = 56;
  const bool keys = std::min(client[0], server) >= kKey;
  const bool hidden = (client[1] == kUnpaddedMessage + kHandshake) | (client[2] == kHandshake);
  return (client[0] == kHandshake) | (keys & hidden);
}

// A ClientHello padded to 512 bytes (RFC 7685), with its record header.
inline constexpr std::int32_t kPaddedTlsHello = 517;

// Whether a client's answer to the server's first flight can begin with a packet of this size.
inline bool is_tls_answer_size(std::int32_t size) {
  static constexpr auto kSizes = [] {
    constexpr int kChangeCipherSpec = 6;
    // Records: none when resuming, then X25519, P-256, P-384, P-521, RSA 1024 and RSA 2048.
    constexpr std::array kKeyExchanges{0, 42, 75, 107, 143, 139, 267};
    // To TLS 1.2: ChaCha20 or RC4-MD5, RC4-SHA, GCM, and CBC of four kinds.
    constexpr std::array kFinished{37, 41, 45, 53, 69, 85, 101};
    // TLS 1.3's Finished with SHA-256 and SHA-384, and its alert.
    constexpr std::array kEncrypted{58, 74, 24};
    constexpr int kPlainAlert = 7;

    std::array<bool, 512> sizes{};
    for (const int exchange : kKeyExchanges) {
      sizes[exchange] = exchange > 0;
      sizes[exchange + kChangeCipherSpec] = true;
      for (const int finished : kFinished) sizes[exchange + kChangeCipherSpec + finished] = true;
    }
    for (const int record : kEncrypted) sizes[record] = sizes[kChangeCipherSpec + record] = true;
    sizes[kPlainAlert] = true;
    return sizes;
  }();
  return kSizes[std::min<std::size_t>(size, kSizes.size() - 1)];
}

}  // namespace flowsieve
