#include "data/sources/distributed_names.hpp"

#include <utility>

namespace mmdkit {
namespace {

constexpr Index page_names = 4096;

std::vector<Index> starts_of(std::span<const Index> sizes) {
  std::vector<Index> starts{0};
  for (const Index size : sizes) starts.push_back(starts.back() + size);
  return starts;
}

std::uint64_t hash_of_name(std::string_view name) { return checksum(std::as_bytes(std::span(name))); }

}  // namespace

DistributedNames::DistributedNames(Communicator comm, Index count,
                                   const std::function<CellColumn(Range)>& read)
    : comm_(std::move(comm)), count_(count) {
  const Range pages = comm_.part(divide_up(count, page_names));
  own_rows_ = intersect({pages.begin * page_names, pages.end * page_names}, {0, count});
  std::string page;
  for (Index row = own_rows_.begin; row < own_rows_.end;) {
    for (const std::string& name :
         read({row, std::min(row + rows_per_read(count), own_rows_.end)}).spellings()) {
      page.append(name).push_back('\0');
      if (++row % page_names != 0 && row != count) continue;
      own_pages_->push_back(page);
      page.clear();
    }
  }
}

void DistributedNames::join() {
  std::vector<Index> sizes;
  for (const std::string& page : *own_pages_) sizes.push_back(std::ssize(page));
  starts_ = starts_of(comm_.concatenate(sizes));
  const std::vector<Index> own = starts_of(sizes);
  // No read goes past the end of its page.
  bytes_.emplace(comm_, own.back(), [own, pages = own_pages_](Index first, std::span<std::byte> out) {
    const Index page = std::ranges::upper_bound(own, first) - own.begin() - 1;
    std::memcpy(out.data(), &(*pages)[page][first - own[page]], out.size());
  });
}

std::string_view DistributedNames::operator[](Index row) const {
  if (const Index page = row / page_names; page != open_page_ && bytes_) {
    open_page_ = -1;
    open_text_.resize(starts_[page + 1] - starts_[page]);
    bytes_->read(starts_[page], std::as_writable_bytes(std::span(open_text_)));
    open_names_.clear();
    for (std::size_t at = 0; at < open_text_.size(); at += open_names_.back().size() + 1)
      open_names_.emplace_back(&open_text_[at]);
    open_page_ = page;
  }
  return open_names_[row % page_names];
}

std::vector<std::string> DistributedNames::likely_repeats() const {
  // Each hash goes to the rank that its remainder names, where equal ones meet.
  const int ranks = comm_.size();
  std::vector<std::vector<std::uint64_t>> for_rank(ranks);
  for (auto& hashes : for_rank) hashes.reserve(own_rows_.size() / ranks * 9 / 8);
  for (Index row = own_rows_.begin; row < own_rows_.end; ++row) {
    const std::uint64_t hash = hash_of_name((*this)[row]);
    for_rank[hash % ranks].push_back(hash);
  }
  std::vector<std::uint64_t> met = std::move(for_rank[comm_.rank()]);
  met.reserve(count_ / ranks * 9 / 8);
  for (int step = 1; step < ranks; ++step) {
    const int to = (comm_.rank() + step) % ranks;
    const auto arrived = from_bytes<std::vector<std::uint64_t>>(
        comm_.exchange(to_bytes(std::exchange(for_rank[to], {})), to, (comm_.rank() + ranks - step) % ranks));
    met.insert(met.end(), arrived.begin(), arrived.end());
  }
  std::sort(met.begin(), met.end());
  std::vector<std::uint64_t> twice;
  for (std::size_t i = 1; i < met.size(); ++i) {
    if (met[i] == met[i - 1] && (twice.empty() || twice.back() != met[i])) twice.push_back(met[i]);
  }
  twice = comm_.concatenate(std::move(twice));
  std::sort(twice.begin(), twice.end());

  std::vector<std::string> names;
  for (Index row = own_rows_.begin; !twice.empty() && row < own_rows_.end; ++row) {
    const std::string_view name = (*this)[row];
    if (std::binary_search(twice.begin(), twice.end(), hash_of_name(name))) names.emplace_back(name);
  }
  return comm_.concatenate(std::move(names));
}

}  // namespace mmdkit
