// Where flows go on being recorded after their verdict, for a shadow model that looks further.
//
// A flow gets its place when it begins, or never. Which flows a full pool leaves out thus does not
// depend on how they go on.
#pragma once

#include <cstdint>
#include <utility>

#include "core/flow/opening.h"
#include "core/flow/slot_pool.h"

namespace flowsieve {

// How far a classifier may read a flow.
struct LastLooks {
  WindowSpec window;
  Look rhythm = 0;  // 0 for none

  static LastLooks of(const Classifier& classifier) {
    LastLooks last{classifier.window()};
    for (const Look look : classifier.later_looks())
      (reads_rhythm(look) ? last.rhythm : last.window.length) = look;
    return last;
  }

  bool ready_in(const Opening& opening, Instant now) const {
    return opening.ready_for(window.kind, window.length, now) &&
           (rhythm == 0 || opening.protocol() == Protocol::kTcp ||
            opening.ready_for(window.kind, rhythm, now));
  }

  friend bool operator==(const LastLooks&, const LastLooks&) = default;
};

class ShadowPool {
 public:
  // For a table of so many `slots`. All its memory is resident from the start.
  ShadowPool(LastLooks looks, std::uint32_t openings, FlowSlot slots)
      : looks_(looks),
        openings_(openings, true),
        places_(slots * sizeof(std::uint32_t), true),
        slots_(slots) {}

  const LastLooks& looks() const { return looks_; }

  void reserve(FlowSlot slot) {
    if (slot < slots_ && openings_.room() > 0) place(slot) = openings_.take() + 1;
  }

  // Null for a flow that has no place.
  Opening* find(FlowSlot slot) {
    return slot < slots_ && place(slot) != 0 ? &openings_[place(slot) - 1] : nullptr;
  }

  void release(FlowSlot slot) {
    if (find(slot) != nullptr) openings_.give_back(std::exchange(place(slot), 0) - 1);
  }

 private:
  // Counted from 1, and 0 for none.
  std::uint32_t& place(FlowSlot slot) { return places_.as<std::uint32_t>()[slot]; }

  LastLooks looks_;
  SlotPool<Opening> openings_;
  Pages places_;  // by slot
  FlowSlot slots_;
};

}  // namespace flowsieve
