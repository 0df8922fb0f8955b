#include "parallel/context.hpp"

#include "base/error.hpp"
#include "base/memory_budget.hpp"

namespace mmdkit {

void Context::decode(const std::string& key, const std::function<void()>& read) const {
  try {
    read();
  } catch (const MissingMember& member) {
    log->note(fmt::format("the checkpoint's stage \"{}\" lacks \"{}\", so that is computed again", key,
                          member.what()));
  } catch (const std::length_error&) {
    throw input_error(
        "the checkpoint is damaged: its stage \"{}\" cannot be read; restore it, or remove it to start "
        "afresh",
        key);
  }
}

void Context::require(Index bytes, std::string_view remedy, Index further_bytes) const {
  const Index least = held_bytes + bytes;
  log->expect_bytes(least);
  if (bytes <= memory_bytes) return;
  // The inputs' caches grow with the cap, up to a third of it, and the least is the slowest way to work.
  constexpr Index room_bytes = Index{32} << 20;
  const Index ample = (least + headroom_bytes + further_bytes) / 2 * 3 + room_bytes;
  throw memory_refusal(least + headroom_bytes, held_bytes + memory_bytes + headroom_bytes, ample,
                       fmt::format("which leaves room to work at speed, or {}", remedy));
}

}  // namespace mmdkit
