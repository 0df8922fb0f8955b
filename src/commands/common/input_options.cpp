#include "commands/common/options.hpp"

#include "base/text.hpp"

namespace mmdkit {
namespace {

/// The word "none" keeps a transform from being chosen, which --as-is says already.
void declare_transforms(OptionSet& options, CohortRequest& request) {
  Option& option =
      options.choices("transform", request.preparation.transforms, transform_names.words, /*distinct=*/false,
                      "apply these in turn, in place of what suits the values");
  option.may_be_empty = true;
  option.choices.emplace_back("none");
  option.read = [&request, read = option.read](std::span<const std::string> texts) {
    request.preparation.is_named = true;
    read(texts.size() == 1 && lower_case(trim(texts.front())) == "none" ? texts.first(0) : texts);
  };
  option.current = [&request, current = option.current] {
    const bool is_none =
        request.preparation.is_named && request.preparation.transforms.empty() && !request.read.as_is;
    return is_none ? Value(Value::List{"none"}) : current();
  };
}

void declare_preparation(OptionSet& options, CohortRequest& request) {
  Preparation& preparation = request.preparation;
  options.section("Preparation, in this order and blind to the groups");
  options.value("features", "FILE", request.features_file, "keep only the features that this file lists")
      .takes_data = true;
  options.choice("missing", preparation.missing, missing_names.words, "what to do about missing cells");
  options.value("floor", "VALUE", preparation.floor, "raise smaller values to this");
  declare_transforms(options, request);
  options
      .value("subset", "FILE", request.subset_file,
             "after the transforms, keep only the features listed here")
      .takes_data = true;
  options.value("top-variance", "K", preparation.top_variance, "keep the K features of the largest variance");
  options.value("pca", "K", preparation.pca, "replace the features by their first K principal components");
}

}  // namespace

void declare_read_options(OptionSet& options, ReadOptions& read) {
  options.section("Reading");
  options.flag("as-is", read.as_is, "choose no role, scaling or normalisation unasked");
  options.value("feature-type", "TEXT", read.feature_type,
                "the type of feature to keep in a 10x matrix, or all (default: Gene Expression)");
  options.choice("samples-in", read.samples_in, samples_in_names.words, "where the file has its samples");
  options.value("id", "COL", read.id, "the column of ids (default: a leading column of names)");
  options.repeated("na", "TEXT", read.missing_words, "a further spelling of a missing cell; may be repeated");
  options.repeated("keep-level", "TEXT", read.kept_levels,
                   "a level that is spelt like a missing cell, such as NA; may be repeated");
  options.choice("separator", read.separator, separator_names.words, "what stands between the cells of text");
  options.choice("decimal", read.decimal_mark, decimal_mark_names.words, "the decimal mark of text");
  options.choice("header", read.header, header_names.words,
                 "whether a table starts with the names of its columns");
  options.value("skip", "N", read.skip_lines, "pass over the first N lines of text");
  options.value("encoding", "NAME", read.encoding,
                "the encoding of text that has no byte-order mark; otherwise UTF-8");
}

void declare_metadata_options(OptionSet& options, CohortRequest& request) {
  options
      .repeated("sheet", "FILE", request.sheets,
                "add metadata by sample id, or from a .cls file; may be repeated")
      .takes_data = true;
  options.value("ignore", "COL,...", request.ignore, "columns that are no features");
}

void declare_types(OptionSet& options, CohortRequest& request) {
  options.repeated("type", "COL=TYPE", request.types,
                   "read a column as number, category, date, date-dmy, date-mdy or text; may be repeated");
}

void declare_input_options(OptionSet& options, CohortRequest& request) {
  options.section("Groups and metadata");
  options.value("by", "COL", request.by, "the column that holds the groups");
  options.repeated("groups", "A B", request.groups, "the levels of that column to use, X first").arity =
      Option::Arity::several;
  declare_ungrouped_options(options, request);
}

void declare_ungrouped_options(OptionSet& options, CohortRequest& request) {
  declare_metadata_options(options, request);
  options.repeated("where", "COL=VALUE", request.where, "keep only such samples; may be repeated");
  options.value("categorical", "COL,...", request.categorical, "text columns to use as 0/1 features, or all");
  declare_types(options, request);
  declare_read_options(options, request.read);
  declare_preparation(options, request);
}

}  // namespace mmdkit
