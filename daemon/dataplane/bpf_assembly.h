#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <bpf/bpf.h>

#include "io/system/posix.h"

namespace flowsieve {

// The few BPF instructions that our two programs need, which spares the build a second compiler.
class Assembly {
 public:
  enum Register : std::uint8_t { kResult, kArg1, kArg2, kArg3, kSaved1 = 6, kSaved2, kStack = 10 };

  void set(Register to, std::int32_t value) { add(BPF_ALU64 | BPF_MOV, to, {}, 0, value); }
  void copy(Register to, Register from) { add(BPF_ALU64 | BPF_MOV | BPF_X, to, from); }
  void increase(Register to, std::int32_t by) { add(BPF_ALU64, to, {}, 0, by); }
  void set_map(Register to, const Descriptor& map) {
    add(BPF_DW, to, Register{BPF_PSEUDO_MAP_FD}, 0, map.get());
    add(0);
  }
  void set_to_value_of(Register to, const Descriptor& map_of_one) {
    add(BPF_DW, to, Register{BPF_PSEUDO_MAP_VALUE}, 0, map_of_one.get());
    add(0);
  }
  void load32(Register to, Register base, std::int16_t at) { add(BPF_LDX | BPF_MEM, to, base, at); }
  void load64(Register to, Register base, std::int16_t at) {
    add(BPF_LDX | BPF_MEM | BPF_DW, to, base, at);
  }
  void store32(Register base, std::int16_t at, Register from) {
    add(BPF_STX | BPF_MEM, base, from, at);
  }
  void add_atomically(Register base, std::int16_t at, Register amount) {
    add(BPF_STX | BPF_ATOMIC | BPF_DW, base, amount, at);
  }
  void call(bpf_func_id helper) { add(BPF_JMP | BPF_CALL, {}, {}, 0, helper); }
  void leave() { add(BPF_JMP | BPF_EXIT); }

  void return_if_zero(Register value, std::int32_t result) {
    add(BPF_JMP | BPF_JNE, value, {}, 2);
    return_value(result);
  }
  void return_unless_zero(Register value, std::int32_t result) {
    add(BPF_JMP | BPF_JEQ, value, {}, 2);
    return_value(result);
  }
  void return_value(std::int32_t result) {
    set(kResult, result);
    leave();
  }

  template <typename Body>
  void if_greater(Register left, Register right, Body body) {
    const std::size_t jump = code_.size();
    add(BPF_JMP | BPF_JLE | BPF_X, left, right);
    body();
    code_[jump].off = static_cast<std::int16_t>(code_.size() - jump - 1);
  }

  Descriptor load(bpf_prog_type type, const char* name, std::uint32_t flags = 0) const {
    const bpf_prog_load_opts options{
        .sz = sizeof options,
        .expected_attach_type = type == BPF_PROG_TYPE_XDP ? BPF_XDP : bpf_attach_type{},
        .prog_flags = flags};
    return Descriptor(
        checked(bpf_prog_load(type, name, "Apache-2.0", code_.data(), code_.size(), &options),
                std::string("the kernel refuses the BPF program ") + name));
  }

 private:
  void add(unsigned operation, Register to = {}, Register from = {}, std::int16_t offset = 0,
           std::int32_t value = 0) {
    code_.push_back({static_cast<std::uint8_t>(operation), to, from, offset, value});
  }

  std::vector<bpf_insn> code_;
};

}  // namespace flowsieve
