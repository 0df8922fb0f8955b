#include "commands/running/result_folder.hpp"

#include <deque>
#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/files/pending_file.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit {
namespace {

namespace fs = std::filesystem;

constexpr const char* page_name = "report.html";
constexpr const char* arrays_name = "result.h5";
constexpr const char* checkpoint_name = "checkpoint";
/// While one result replaces another, this file has a line with the name and checksum of each file of both.
constexpr const char* list_name = ".mmdkit-files";
/// Any result with its report takes more space than this.
constexpr Index least_free_bytes = Index{64} << 10;

bool is_there(const std::string& path) {
  std::error_code unknown;
  return fs::exists(fs::symlink_status(path, unknown));
}

void remove_file(const std::string& path) {
  std::error_code error;
  fs::remove(path, error);
  if (error) throw resource_error("cannot remove {}: {}; give --out another folder", path, error.message());
}

std::string text_of(const std::string& path) {
  const Descriptor file = Descriptor::open_to_read(path);
  std::string text(file.size(), ' ');
  file.read_at(0, std::as_writable_bytes(std::span(text)));
  return text;
}

}  // namespace

ResultFolder::ResultFolder(std::string path) : path_(std::move(path)) {
  if (path_.empty()) throw usage_error("the name of the result's folder is empty; give one");
  while (path_.size() > 1 && path_.ends_with('/')) path_.pop_back();
  std::error_code error;
  if (is_there(path_) && !fs::is_directory(path_, error)) {
    throw usage_error("--out {} exists and is not a folder; name a folder, new or old", path_);
  }
  is_new_ = fs::create_directories(path_, error);
  if (error) throw resource_error("cannot make {}: {}; give --out another folder", path_, error.message());
  lock_.emplace(path_);
  for (const fs::directory_entry& entry : fs::directory_iterator(path_, error)) {
    // An unfinished HDF5 file of another name may be one that `convert` is writing at this moment.
    const std::string name = PendingFile::destination_of(entry.path().filename());
    if (name == arrays_name || (!name.empty() && !name.ends_with(".h5"))) remove_file(entry.path());
  }
  // A list beside a result is left from before or after the replacement.
  if (has_result()) remove_file(file(list_name));
  PendingFile(file(result_name), true).require_space(least_free_bytes);
}

ResultFolder::~ResultFolder() {
  lock_.reset();
  std::error_code not_empty;
  if (is_new_) fs::remove(path_, not_empty);
}

void ResultFolder::protect(ProtectedInputs inputs) {
  inputs_ = std::move(inputs);
  for (const char* name : {result_name, arrays_name, page_name, checkpoint_name})
    inputs_.require_other(file(name));
  // Reading a long result takes time, which is spared if no input lies here.
  const auto is_input = [&](const fs::directory_entry& entry) { return inputs_.contains(entry.path()); };
  std::error_code unreadable;
  if (std::ranges::none_of(fs::directory_iterator(path_, unreadable), is_input) && !unreadable) return;
  WrittenFiles read = written_files();
  std::erase_if(read, [&](const auto& written) { return !inputs_.contains(file(written.first)); });
  for (const std::string& name : unchanged_files(path_, read)) inputs_.require_other(file(name));
}

bool ResultFolder::has_result() const { return is_there(file(result_name)); }

std::string ResultFolder::result_path() const { return file(result_name); }

Record ResultFolder::read_result(const ItemFilter& is_wanted) const {
  const Value result = read_json(file(result_name), is_wanted);
  const auto has_record = [&](const char* key) {
    return std::holds_alternative<Record>(result[key].content());
  };
  if (has_record("run") && has_record("options")) return result.as<Record>();
  throw input_error("{} is not a whole result of mmdkit; move it, or give --out another folder",
                    file(result_name));
}

bool ResultFolder::has_checkpoint() const { return is_there(file(checkpoint_name)); }

void ResultFolder::read_checkpoint(const Journal& journal, const Log& log) const {
  mmdkit::read_checkpoint(file(checkpoint_name), journal, log);
}

void ResultFolder::write_checkpoint(const Journal& journal, const Log& log) const {
  lock_->require_held();
  if (!is_own_checkpoint(file(checkpoint_name))) move_aside(file(checkpoint_name), log);
  mmdkit::write_checkpoint(file(checkpoint_name), journal);
}

void ResultFolder::write_result(const Context& context, Draft& report, const ArrayFile& arrays,
                                const std::function<void(Record&)>& last_figures) const {
  lock_->require_held();
  std::deque<PendingFile> pending;
  std::vector<std::string> names;
  const auto add = [&](const std::string& name) -> PendingFile& {
    inputs_.require_other(file(name));
    names.push_back(name);
    return pending.emplace_back(file(name), true);
  };
  LocalWork work(context);
  const auto into = [&](PendingFile& empty) -> TextSink {
    return [&, &written = empty, size = Index{0}](std::string_view piece) mutable {
      written.append(std::as_bytes(std::span(piece)));
      size += std::ssize(piece);
      if (piece.size() < text_piece_bytes) return;
      context.log->progress(fmt::format("{} of {} written", size_text(size), written.path()));
      work.update();
    };
  };
  const auto add_table = [&](const DataTable& table) { write_tsv(table, into(add(table.name() + ".tsv"))); };
  for (const Table& table : report.tables) add_table(as_data_table(table));
  for (const DataTable& table : report.long_tables) add_table(table);
  if (!report.html.empty()) into(add(page_name))(report.html);
  for (const auto& [svg, coordinates] : report.figures) {
    into(add(coordinates.name + ".svg"))(svg);
    add_table(as_data_table(coordinates));
  }
  if (!report.arrays.empty()) arrays.write(add(arrays_name));
  Record checksums;
  for (std::size_t i = 0; i < names.size(); ++i) {
    checksums.set(names[i], file_checksum(pending[i].temporary_path(), names[i]));
    work.update();
  }

  PendingFile& last = add(result_name);
  Record run = report["run"].as<Record>();
  if (last_figures) last_figures(run);
  run.set("files", names);
  const auto set_own_checksum = [&](const std::string& sum) {
    checksums.set(result_name, sum);
    run.set("checksums", checksums);
    report.fields.set("run", run);
  };
  set_own_checksum(blank_checksum);
  write_json(report, into(last));
  set_own_checksum(seal_result(last));

  WrittenFiles both = written_files();
  const std::set<std::string> old_names = unchanged_files(path_, both);
  both.merge(files_of_result(path_, Record{{"run", run}}));
  PendingFile list(file(list_name), true);
  for (const auto& [name, sum] : both) into(list)(fmt::format("{}\t{}\n", name, sum));

  // Up to here a full disk leaves the earlier result and the checkpoint as they were.
  list.sync();
  for (PendingFile& written : pending) written.sync();
  list.commit();
  // The old result.json goes before its files do, and the new one comes after its own.
  if (!old_names.contains(result_name)) move_aside(file(result_name), *context.log);
  remove_file(file(result_name));
  for (const std::string& name : old_names) remove_file(file(name));
  for (const std::string& name : names) move_aside(file(name), *context.log);
  for (PendingFile& written : pending) written.commit();
  remove_file(file(list_name));
  if (is_own_checkpoint(file(checkpoint_name))) remove_file(file(checkpoint_name));
}

WrittenFiles ResultFolder::written_files() const {
  const auto no_item = [](const std::string& /*key*/, const Value& /*item*/) { return false; };
  std::error_code absent;
  WrittenFiles written;
  if (fs::is_regular_file(file(result_name), absent))
    written = files_of_result(path_, read_json(file(result_name), no_item));
  if (!is_there(file(list_name))) return written;
  for (const std::string& line : split(text_of(file(list_name)), '\n')) {
    const std::vector<std::string> cells = split(line, '\t');
    if (cells.size() == 2) written.emplace(cells[0], cells[1]);
  }
  return written;
}

void ResultFolder::move_aside(const std::string& path, const Log& log) const {
  if (!is_there(path)) return;
  std::string aside = path + ".bak";
  while (is_there(aside)) aside += ".bak";
  std::error_code error;
  fs::rename(path, aside, error);
  if (error) throw resource_error("cannot rename {}: {}; give --out another folder", path, error.message());
  log.note(fmt::format("note: {} is not as mmdkit wrote it, and is kept as {}", path, aside));
}

}  // namespace mmdkit
