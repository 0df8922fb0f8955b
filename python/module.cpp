// mmdkit._core. The package's Python code brings every argument into the few forms that are read here.

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "base/unicode.hpp"
#include "base/version.hpp"
#include "call.hpp"
#include "catalogue.hpp"
#include "data/columns/cell_column.hpp"
#include "packed_report.hpp"
#include "worker.hpp"

namespace mmdkit::bindings {
namespace {

namespace py = pybind11;

struct ToPython {
  py::object operator()(const Value& value) const { return std::visit(*this, value.content()); }
  py::object operator()(std::monostate /*null*/) const { return py::none(); }
  py::object operator()(const std::string& text) const { return py::str(valid_utf8(text)); }
  py::object operator()(const Record& record) const {
    py::dict entries;
    for (const auto& [key, value] : record.entries()) entries[(*this)(key)] = (*this)(value);
    return entries;
  }
  template <typename T>
  py::object operator()(const std::vector<T>& items) const {
    py::list list;
    for (const T& item : items) list.append((*this)(item));
    return list;
  }
  py::object operator()(const Table& table) const {
    return py::make_tuple(table.name, (*this)(table.header), (*this)(table.columns));
  }
  py::object operator()(const NamedArray& array) const {
    const py::bytearray values(reinterpret_cast<const char*>(array.values.data()),
                               array.values.size() * sizeof(double));
    return py::make_tuple(array.name, array.shape, values);
  }
  py::object operator()(const ReportFigure& figure) const {
    return py::make_tuple(figure.coordinates.name, figure.svg);
  }
  template <Plain T>
  py::object operator()(T number) const {
    return py::cast(number);
  }
};

constexpr ToPython to_python;

py::buffer_info buffer_of(py::handle array) { return array.cast<py::buffer>().request(); }

/// The array outlives the call, and its type is one that the variant can point to.
template <typename... T>
std::variant<const T*...> pointer_to(py::handle array, std::variant<const T*...> pointer) {
  const py::buffer_info info = buffer_of(array);
  const auto kind = array.attr("dtype").attr("kind").cast<char>();
  const auto has_type = [&]<typename Item>(Item /*type*/) {
    return info.itemsize == sizeof(Item) && kind == (std::is_floating_point_v<Item> ? 'f'
                                                     : std::is_signed_v<Item>       ? 'i'
                                                                                    : 'u');
  };
  ((has_type(T()) ? void(pointer = static_cast<const T*>(info.ptr)) : void()), ...);
  return pointer;
}

ValuePointer values_in(py::handle array) { return pointer_to(array, ValuePointer()); }
IndexPointer indices_in(py::handle array) { return pointer_to(array, IndexPointer()); }

decltype(Data::matrix) matrix_of(py::handle matrix) {
  if (matrix.is_none()) return {};
  const auto [rows, columns] = matrix.attr("shape").cast<std::pair<Index, Index>>();
  if (py::hasattr(matrix, "by_rows")) {
    using Layout = SparseMatrix::Layout;
    return SparseMatrix{matrix.attr("by_rows").cast<bool>() ? Layout::csr : Layout::csc,
                        rows,
                        columns,
                        indices_in(matrix.attr("starts")),
                        indices_in(matrix.attr("indices")),
                        values_in(matrix.attr("values"))};
  }
  if (py::hasattr(matrix, "read")) {
    const auto read = [matrix, width = columns](Index first, Index count, double* out) {
      const py::gil_scoped_acquire lock;
      matrix.attr("read")(first, count,
                          py::memoryview::from_memory(out, count * width * Index{sizeof(double)}));
    };
    return StreamedMatrix{rows, columns, read};
  }
  const py::buffer_info info = buffer_of(matrix);
  return DenseMatrix{values_in(matrix), rows, columns, info.strides[0] / info.itemsize,
                     info.strides[1] / info.itemsize};
}

DataColumn column_of(py::handle column) {
  auto [name, kind, values, levels] =
      column.cast<std::tuple<std::string, std::string, py::object, DataColumn::Texts>>();
  if (kind == "texts") return {name, values.cast<DataColumn::Texts>()};
  const py::buffer_info info = buffer_of(values);
  const DataColumn::Borrowed numbers{values_in(values), info.size, info.strides[0] / info.itemsize};
  if (kind == "numbers") return {name, numbers};
  if (kind == "dates") return {name, DataColumn::Dates{copy_as<double>(numbers)}};
  return {name, DataColumn::Categories{std::move(levels), copy_as<std::int32_t>(numbers)}};
}

Data data_of(py::handle object) {
  Data data{.matrix = matrix_of(object.attr("matrix")),
            .samples = object.attr("samples").cast<std::vector<std::string>>(),
            .features = object.attr("features").cast<std::vector<std::string>>(),
            .samples_name = object.attr("samples_name").cast<std::string>(),
            .is_numbered = object.attr("is_numbered").cast<bool>(),
            .layer = object.attr("layer").cast<std::string>()};
  for (const py::handle column : object.attr("columns")) data.columns.push_back(column_of(column));
  for (const py::handle column : object.attr("feature_columns"))
    data.feature_columns.push_back(column_of(column));
  return data;
}

/// The host's functions take the interpreter's lock when they need it.
Host host_of(py::handle listener) {
  const auto method = [listener](const char* name) {
    return [listener, name](const std::string& text) {
      const py::gil_scoped_acquire lock;
      listener.attr(name)(text);
    };
  };
  const auto check_interrupt = [] {
    const py::gil_scoped_acquire lock;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  };
  return {python, method("warn"), method("note"), check_interrupt,
          listener.attr("worker")().cast<std::vector<std::string>>()};
}

Report run_command(const std::string& command, const py::list& inputs, const py::list& options,
                   const std::optional<std::string>& place_in_files, std::optional<int> communicator,
                   py::handle listener) {
  Call call(host_of(listener), command);
  if (place_in_files) call.pick_in_files(*place_in_files);
  for (const py::handle input : inputs) {
    const auto [name, data] = input.cast<std::pair<std::string, py::object>>();
    call.add_input(name, data.is_none() ? std::nullopt : std::optional(data_of(data)));
  }
  for (const py::handle option : options) {
    const auto [keyword, value] = option.cast<std::pair<std::string, py::object>>();
    if (py::hasattr(value, "matrix")) {
      call.add_option(keyword, data_of(value));
    } else {
      call.add_option(keyword, value.cast<std::string>());
    }
  }
  const py::gil_scoped_release unlocked;
  return call.run(communicator);
}

void save(const Report& report, const std::string& folder, bool force, py::handle listener) {
  const Host host = host_of(listener);
  const py::gil_scoped_release unlocked;
  save_report(host, report, folder, force);
}

void raise_in_python(std::exception_ptr thrown) {
  try {
    if (thrown) std::rethrow_exception(std::move(thrown));
  } catch (const Error& error) {
    const py::object type = py::module_::import("mmdkit._errors").attr("Error");
    PyErr_SetObject(type.ptr(), type(valid_utf8(error.what()), static_cast<int>(error.status())).ptr());
  }
}

void define_module(py::module_& core) {
  py::register_local_exception_translator(raise_in_python);
  core.attr("version") = version();
  core.def("catalogue", [] { return to_python(catalogue(python)); });
  core.def("respell", [](const std::string& message) { return respell(python, message); });
  core.def("run", run_command);
  core.def("serve_job", serve_job);
  core.def("unpack", [](std::string_view bytes) { return unpack_report(std::as_bytes(std::span(bytes))); });
  py::class_<Report>(core, "Report")
      .def("summary", [](const Report& report) { return respell(python, report.summary); })
      .def("status", [](const Report& report) { return static_cast<int>(report.status); })
      .def("html", [](const Report& report) { return report.html; })
      .def("fields", [](const Report& report) { return to_python(report.fields); })
      .def("tables", [](const Report& report) { return to_python(report.tables); })
      .def("arrays", [](const Report& report) { return to_python(report.arrays); })
      .def("figures", [](const Report& report) { return to_python(report.figures); })
      .def("save", save)
      .def("pack", [](const Report& report) {
        const Bytes bytes = pack_report(report);
        return py::bytes(reinterpret_cast<const char*>(bytes.data()), bytes.size());
      });
}

}  // namespace
}  // namespace mmdkit::bindings

PYBIND11_MODULE(_core, core) { mmdkit::bindings::define_module(core); }
