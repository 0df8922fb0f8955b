// The package's R code brings every argument into the few forms that are read here.

#include <cpp11.hpp>
#include <cpp11/declarations.hpp>
// R's headers must follow those of cpp11.
#include <R_ext/Rdynload.h>
#include <R_ext/Visibility.h>

#include <bit>
#include <climits>

#include "base/unicode.hpp"
#include "call.hpp"
#include "catalogue.hpp"
#include "packed_report.hpp"
#include "worker.hpp"

namespace mmdkit::bindings {
namespace {

using cpp11::sexp;
using Named = std::vector<std::pair<std::string, sexp>>;

sexp text_to_r(const std::string& text) { return cpp11::as_sexp(valid_utf8(text)); }

sexp named_list(const Named& entries) {
  cpp11::writable::list list(std::ssize(entries));
  cpp11::writable::strings names(std::ssize(entries));
  for (R_xlen_t i = 0; i < std::ssize(entries); ++i) {
    list[i] = entries[i].second;
    names[i] = valid_utf8(entries[i].first);
  }
  list.attr("names") = names;
  return static_cast<SEXP>(list);
}

sexp data_frame(const Named& columns, Index rows) {
  sexp frame = named_list(columns);
  frame.attr("class") = "data.frame";
  frame.attr("row.names") = {NA_INTEGER, -static_cast<int>(rows)};
  return frame;
}

template <typename... T>
bool all_null_or(const Value::List& items) {
  return std::ranges::all_of(items, [](const Value& item) {
    return item.is_null() || (std::holds_alternative<T>(item.content()) || ...);
  });
}

template <typename Vector, typename Item, typename Convert>
sexp vector_to_r(const Value::List& items, const Item& missing, const Convert& convert) {
  Vector vector(std::ssize(items));
  for (R_xlen_t i = 0; i < std::ssize(items); ++i)
    vector[i] = items[i].is_null() ? missing : Item(convert(items[i]));
  return static_cast<SEXP>(vector);
}

sexp to_r(const Value& value);

/// A vector if the items are of one plain type, with NA for null, and otherwise a list.
sexp column_to_r(const Value::List& items) {
  namespace writable = cpp11::writable;
  const auto is_small = [](const Value& item) { return !(std::abs(item.number()) > INT_MAX); };
  if (all_null_or<bool>(items))
    return vector_to_r<writable::logicals>(items, cpp11::na<cpp11::r_bool>(), std::mem_fn(&Value::as<bool>));
  if (all_null_or<Index>(items) && std::ranges::all_of(items, is_small))
    return vector_to_r<writable::integers>(items, NA_INTEGER, std::mem_fn(&Value::as<Index>));
  if (all_null_or<Index, double>(items))
    return vector_to_r<writable::doubles>(items, NA_REAL, std::mem_fn(&Value::number));
  if (all_null_or<std::string>(items)) {
    return vector_to_r<writable::strings>(items, cpp11::na<cpp11::r_string>(), [](const Value& item) {
      return valid_utf8(item.as<std::string>());
    });
  }
  return vector_to_r<writable::list>(items, sexp(R_NilValue), to_r);
}

sexp records_to_r(const Value::List& records) {
  Named columns;
  for (const Value& record : records) {
    for (const Record::Entry& entry : record.as<Record>().entries()) {
      if (std::ranges::count(columns, entry.first, &Named::value_type::first) > 0) continue;
      Value::List cells;
      for (const Value& other : records) cells.push_back(other[entry.first]);
      columns.emplace_back(entry.first, column_to_r(cells));
    }
  }
  return data_frame(columns, std::ssize(records));
}

sexp to_r(const Value& value) {
  if (value.is_null()) return R_NilValue;
  if (const auto* record = std::get_if<Record>(&value.content())) {
    Named entries;
    for (const auto& [key, item] : record->entries()) entries.emplace_back(key, to_r(item));
    return named_list(entries);
  }
  const auto* items = std::get_if<Value::List>(&value.content());
  if (items == nullptr) return column_to_r({value});
  const bool are_records = !items->empty() && std::holds_alternative<Record>(items->front().content());
  return are_records ? records_to_r(*items) : column_to_r(*items);
}

sexp table_to_r(const Table& table) {
  Named columns;
  for (std::size_t j = 0; j < table.header.size(); ++j)
    columns.emplace_back(table.header[j], column_to_r(table.rows() == 0 ? Value::List() : table.columns[j]));
  return data_frame(columns, table.rows());
}

/// The strings with their bytes as they are. The library refuses data that are not UTF-8.
std::vector<std::string> texts_of(SEXP vector) {
  std::vector<std::string> texts;
  for (R_xlen_t i = 0; i < Rf_xlength(vector); ++i) texts.emplace_back(CHAR(STRING_ELT(vector, i)));
  return texts;
}

std::string text_of(SEXP vector) { return texts_of(vector).at(0); }

std::vector<double> numbers_of(SEXP vector) {
  const double* first = cpp11::safe[REAL_RO](vector);
  return {first, first + Rf_xlength(vector)};
}

/// The vector outlives the call. Integers have no NA.
ValuePointer values_in(SEXP vector) {
  if (TYPEOF(vector) == INTSXP) return cpp11::safe[INTEGER_RO](vector);
  return cpp11::safe[REAL_RO](vector);
}

decltype(Data::matrix) matrix_of(const cpp11::list& matrix) {
  const cpp11::integers shape(matrix["shape"]);
  const Index rows = shape[0];
  const Index columns = shape[1];
  SEXP values = matrix["values"];
  if (Rf_isFunction(values) == TRUE) {
    const auto read = [values](Index first, Index count, double* out) {
      std::ranges::copy(
          numbers_of(cpp11::function(values)(static_cast<double>(first), static_cast<double>(count))), out);
    };
    return StreamedMatrix{rows, columns, read};
  }
  const bool by_rows = cpp11::as_cpp<bool>(matrix["by_rows"]);
  const ValuePointer first = values_in(values);
  if (matrix["starts"] == R_NilValue)
    return DenseMatrix{first, rows, columns, by_rows ? columns : 1, by_rows ? 1 : rows};
  using Layout = SparseMatrix::Layout;
  return SparseMatrix{
      by_rows ? Layout::csr : Layout::csc,        rows, columns, cpp11::safe[INTEGER_RO](matrix["starts"]),
      cpp11::safe[INTEGER_RO](matrix["indices"]), first};
}

DataColumn column_of(const cpp11::list& column) {
  const std::string name = text_of(column["name"]);
  const std::string kind = text_of(column["kind"]);
  SEXP values = column["values"];
  if (kind == "numbers") return {name, DataColumn::Borrowed{values_in(values), Rf_xlength(values)}};
  if (kind == "dates") return {name, DataColumn::Dates{numbers_of(values)}};
  if (kind == "texts") return {name, texts_of(values)};
  return {name, DataColumn::Categories{texts_of(column["levels"]),
                                       cpp11::as_cpp<std::vector<std::int32_t>>(values)}};
}

Data data_of(const cpp11::list& object) {
  Data data{.samples = texts_of(object["samples"]), .features = texts_of(object["features"])};
  if (object["layer"] != R_NilValue) data.layer = text_of(object["layer"]);
  if (object["matrix"] != R_NilValue) data.matrix = matrix_of(object["matrix"]);
  for (SEXP column : cpp11::list(object["columns"])) data.columns.push_back(column_of(column));
  if (object["feature_columns"] == R_NilValue) return data;
  for (SEXP column : cpp11::list(object["feature_columns"]))
    data.feature_columns.push_back(column_of(column));
  return data;
}

Host host_of(const cpp11::list& listener) {
  const auto member = [&](const char* name) {
    return
        [function = listener[name]](const std::string& text) { cpp11::function{function}(text_to_r(text)); };
  };
  return {r_language, member("warn"), member("note"), cpp11::check_user_interrupt,
          texts_of(listener["worker"])};
}

Report report_of(SEXP packed) {
  return unpack_report(std::as_bytes(std::span(RAW(packed), Rf_xlength(packed))));
}

sexp report_to_r(Report report) {
  Value::List warnings = report["warnings"].as<Value::List>();
  const Bytes bytes = pack_report(report);
  const sexp packed = cpp11::safe[Rf_allocVector](RAWSXP, std::ssize(bytes));
  std::ranges::copy(bytes, reinterpret_cast<std::byte*>(RAW(packed)));
  for (Value& warning : warnings) warning = respell(r_language, warning.as<std::string>());
  report.fields.set("warnings", warnings);
  return named_list({{"fields", to_r(report.fields)},
                     {"summary", text_to_r(respell(r_language, report.summary))},
                     {"status", to_r(static_cast<int>(report.status))},
                     {"packed", packed}});
}

/// The work's result, or a list with the library's `error`, which R code raises as a condition.
SEXP answer(const std::function<sexp()>& work) {
  BEGIN_CPP11
  try {
    return work();
  } catch (const Error& error) {
    return to_r(Record{{"error", error.what()}, {"status", static_cast<int>(error.status())}});
  }
  END_CPP11
}

SEXP list_commands() {
  return answer([] { return to_r(catalogue(r_language)); });
}

SEXP run_command(SEXP command, SEXP inputs, SEXP options, SEXP has_use, SEXP listener) {
  return answer([=] {
    Call call(host_of(listener), text_of(command));
    if (cpp11::as_cpp<bool>(has_use)) call.pick_in_files("");
    for (const cpp11::list input : cpp11::list(inputs))
      call.add_input(text_of(input["name"]),
                     input["data"] == R_NilValue ? std::nullopt : std::optional(data_of(input["data"])));
    for (const cpp11::list option : cpp11::list(options)) {
      const std::string keyword = text_of(option["keyword"]);
      if (option["data"] != R_NilValue) {
        call.add_option(keyword, data_of(option["data"]));
      } else {
        call.add_option(keyword, text_of(option["text"]));
      }
    }
    return report_to_r(call.run());
  });
}

SEXP report_parts(SEXP packed) {
  return answer([=] {
    const Report report = report_of(packed);
    Named tables;
    Named arrays;
    Named figures;
    for (const Table& table : report.tables) tables.emplace_back(table.name, table_to_r(table));
    for (const NamedArray& array : report.arrays)
      arrays.emplace_back(array.name, to_r(Record{{"shape", array.shape}, {"values", array.values}}));
    for (const ReportFigure& figure : report.figures)
      figures.emplace_back(figure.coordinates.name, text_to_r(figure.svg));
    return named_list(
        {{"tables", named_list(tables)}, {"arrays", named_list(arrays)}, {"figures", named_list(figures)}});
  });
}

SEXP save_folder(SEXP packed, SEXP folder, SEXP force, SEXP listener) {
  return answer([=] {
    save_report(host_of(listener), report_of(packed), text_of(folder), cpp11::as_cpp<bool>(force));
    return sexp(R_NilValue);
  });
}

/// The digits of bit64's integers, which lie in the bits of doubles. The least of them stands for NA.
SEXP integer64_texts(SEXP vector) {
  return answer([=] {
    std::vector<std::string> texts;
    for (const double bits : numbers_of(vector)) {
      const auto number = std::bit_cast<std::int64_t>(bits);
      texts.push_back(number == INT64_MIN ? "" : std::to_string(number));
    }
    return sexp(cpp11::as_sexp(texts));
  });
}

SEXP serve() { serve_job(); }

template <typename... Arguments>
R_CallMethodDef routine(const char* name, SEXP (*function)(Arguments...)) {
  return {name, reinterpret_cast<DL_FUNC>(reinterpret_cast<void (*)()>(function)), sizeof...(Arguments)};
}

}  // namespace

extern "C" attribute_visible void R_init_mmdkit(DllInfo* library) {
  static const std::array routines{routine("c_list_commands", list_commands),
                                   routine("c_run_command", run_command),
                                   routine("c_report_parts", report_parts),
                                   routine("c_save_folder", save_folder),
                                   routine("c_integer64_texts", integer64_texts),
                                   routine("c_serve", serve),
                                   R_CallMethodDef{}};
  R_registerRoutines(library, nullptr, routines.data(), nullptr, nullptr);
  R_useDynamicSymbols(library, FALSE);
}

}  // namespace mmdkit::bindings
