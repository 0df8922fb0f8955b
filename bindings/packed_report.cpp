#include "packed_report.hpp"

#include "base/error.hpp"

namespace mmdkit::bindings {
namespace {

/// The version, the checksum of the rest, and the members in the order of `transfer`.
constexpr Index packed_version = 1;

/// A value is the index of its type in Value::Content, and then its content.
struct Packer {
  void operator()(std::monostate /*null*/) {}
  void operator()(const Value& value) {
    out(static_cast<std::uint8_t>(value.content().index()));
    std::visit(*this, value.content());
  }
  void operator()(const Record& record) {
    each(record.entries(), [&](const Record::Entry& entry) {
      out(entry.first);
      (*this)(entry.second);
    });
  }
  void operator()(const Value::List& list) { each(list, std::ref(*this)); }
  template <typename T>
  void operator()(const T& plain) {
    out(plain);
  }

  template <typename Items, typename Visit>
  void each(const Items& items, const Visit& visit) {
    out(std::ssize(items));
    for (const auto& item : items) visit(item);
  }

  ByteWriter out;
};

struct Unpacker {
  void operator()(std::monostate& /*null*/) {}
  void operator()(Value& value) {
    static const std::array<Value::Content, 7> blanks{std::monostate(), false,         Index{0}, 0.0,
                                                      std::string(),    Value::List(), Record()};
    const auto fill = [&]<typename T>(T content) {
      (*this)(content);
      if constexpr (!std::is_same_v<T, std::monostate>) value = std::move(content);
    };
    std::visit(fill, blanks.at(next<std::uint8_t>()));
  }
  void operator()(Record& record) {
    for (auto left = next<Index>(); left > 0; --left) {
      const auto key = next<std::string>();
      record.set(key, next<Value>());
    }
  }
  void operator()(Value::List& list) { each(list, std::ref(*this)); }
  template <typename T>
  void operator()(T& plain) {
    in(plain);
  }

  template <typename Items, typename Visit>
  void each(Items& items, const Visit& visit) {
    items.resize(next<Index>());
    for (auto& item : items) visit(item);
  }
  template <typename T>
  T next() {
    T item{};
    (*this)(item);
    return item;
  }

  ByteReader in;
};

/// One list of members serves both directions.
template <typename Coder, typename AnyReport>
void transfer(Coder& code, AnyReport& report) {
  const auto all = [&](auto&... members) { (code(members), ...); };
  const auto code_table = [&](auto& table) {
    all(table.name, table.header);
    code.each(table.columns, std::ref(code));
  };
  all(report.summary, report.fields, report.status, report.html);
  code.each(report.tables, code_table);
  code.each(report.arrays, [&](auto& array) { all(array.name, array.shape, array.values); });
  code.each(report.figures, [&](auto& figure) {
    code(figure.svg);
    code_table(figure.coordinates);
  });
}

}  // namespace

Bytes pack_report(const Report& report) {
  Packer packer;
  transfer(packer, report);
  Bytes bytes = packer.out.take();
  const Bytes head = to_bytes(packed_version, checksum(bytes));
  bytes.insert(bytes.begin(), head.begin(), head.end());
  return bytes;
}

Report unpack_report(std::span<const std::byte> bytes) {
  Unpacker unpacker{ByteReader(bytes)};
  const bool has_head = bytes.size() >= 2 * sizeof(Index);
  if (has_head && unpacker.next<Index>() > packed_version)
    throw input_error("this result was stored by a later release of mmdkit; upgrade to open it");
  const auto sum = has_head ? unpacker.next<std::uint64_t>() : 0;
  if (sum != checksum(unpacker.in.rest()))
    throw input_error("this stored result is damaged; copy it again, or repeat the call");
  Report report;
  transfer(unpacker, report);
  return report;
}

}  // namespace mmdkit::bindings
