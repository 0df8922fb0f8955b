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

constexpr const char* result_name = "result.json";
constexpr const char* arrays_name = "result.h5";
constexpr const char* checkpoint_name = "checkpoint";
/// Lists the files of the old and the new result while one replaces the other.
constexpr const char* list_name = ".mmdkit-files";
/// Less than any result with its report takes.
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

std::optional<Record> parse_result(const std::string& path, const ItemFilter& is_wanted) {
  const Value parsed = read_json(path, is_wanted);
  const auto has_record = [&](const char* key) {
    return std::holds_alternative<Record>(parsed[key].content());
  };
  if (!has_record("run") || !has_record("options")) return {};
  return parsed.as<Record>();
}

}  // namespace

ResultFolder::ResultFolder(std::string path) : path_(std::move(path)) {
  while (path_.size() > 1 && path_.ends_with('/')) path_.pop_back();
  std::error_code error;
  if (is_there(path_) && !fs::is_directory(path_, error)) {
    throw usage_error("--out {} exists and is not a folder; name a folder, new or old", path_);
  }
  is_new_ = fs::create_directories(path_, error);
  if (error) throw resource_error("cannot make {}: {}; give --out another folder", path_, error.message());
  lock_.emplace(path_);
  for (const fs::directory_entry& entry : fs::directory_iterator(path_, error)) {
    // Another HDF5 file may be one that `convert` is writing at this moment.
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

bool ResultFolder::has_result() const { return is_there(file(result_name)); }

std::string ResultFolder::result_path() const { return file(result_name); }

Record ResultFolder::read_result(const ItemFilter& is_wanted) const {
  if (std::optional<Record> result = parse_result(file(result_name), is_wanted)) return *std::move(result);
  throw input_error("{} is not a whole result of mmdkit; remove it, or give --out another folder",
                    file(result_name));
}

bool ResultFolder::has_checkpoint() const { return is_there(file(checkpoint_name)); }

Stages ResultFolder::read_checkpoint() const { return mmdkit::read_checkpoint(file(checkpoint_name)); }

void ResultFolder::write_checkpoint(const Stages& stages) const {
  lock_->require_held();
  mmdkit::write_checkpoint(file(checkpoint_name), stages);
}

void ResultFolder::write_result(const Context& context, Draft& report, const ArrayFile& arrays,
                                const std::function<void(Record&)>& last_figures) const {
  lock_->require_held();
  std::deque<PendingFile> pending;
  std::vector<std::string> names;
  const auto add = [&](const std::string& name) -> PendingFile& {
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
  const auto add_table = [&](const LongTable& table) { write_tsv(table, into(add(table.name + ".tsv"))); };
  for (const Table& table : report.tables) add_table(rows_of(table));
  for (const LongTable& table : report.long_tables) add_table(table);
  if (!report.html.empty()) into(add("report.html"))(report.html);
  for (const auto& [svg, coordinates] : report.figures) {
    into(add(coordinates.name + ".svg"))(svg);
    add_table(rows_of(coordinates));
  }
  if (!report.arrays.empty()) arrays.write(add(arrays_name));
  PendingFile& last = add(result_name);
  Record run = report["run"].as<Record>();
  if (last_figures) last_figures(run);
  run.set("files", names);
  report.fields.set("run", run);
  write_json(report, into(last));

  const std::vector<std::string> old_names = own_files();
  PendingFile list(file(list_name), true);
  into(list)(join(old_names, "\n") + '\n' + join(names, "\n"));

  // Up to here a full disk leaves the earlier result and the checkpoint as they were.
  list.sync();
  for (PendingFile& written : pending) written.sync();
  for (const std::string& name : names) {
    if (std::ranges::count(old_names, name) == 0) move_aside(file(name), *context.log);
  }
  list.commit();
  remove_file(file(result_name));
  for (const std::string& name : old_names) remove_file(file(name));
  for (PendingFile& written : pending) written.commit();
  remove_file(file(list_name));
  remove_file(file(checkpoint_name));
}

std::vector<std::string> ResultFolder::own_files() const {
  const auto no_item = [](const std::string& /*key*/, const Value& /*item*/) { return false; };
  std::vector<std::string> names;
  if (is_there(file(list_name))) {
    names = split(text_of(file(list_name)), '\n');
  } else if (const auto old = has_result() ? parse_result(file(result_name), no_item) : std::nullopt) {
    names.emplace_back(result_name);
    for (const Value& item : (*old)["run"]["files"].as<Value::List>())
      names.push_back(item.as<std::string>());
  }
  std::erase_if(names,
                [](const std::string& name) { return name.empty() || name.find('/') != std::string::npos; });
  return names;
}

void ResultFolder::move_aside(const std::string& path, const Log& log) const {
  if (!is_there(path)) return;
  std::string aside = path + ".bak";
  while (is_there(aside)) aside += ".bak";
  std::error_code error;
  fs::rename(path, aside, error);
  if (error) throw resource_error("cannot rename {}: {}; give --out another folder", path, error.message());
  log.note(fmt::format("note: {} was no part of a finished result, and is now {}", path, aside));
}

}  // namespace mmdkit
