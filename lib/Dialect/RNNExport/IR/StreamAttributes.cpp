#include "rnnexport/Dialect/RNNExport/IR/StreamAttributes.h"

#include "mlir/IR/Builders.h"

using namespace mlir;
using namespace mlir::rnnexport;

static bool readInteger(DictionaryAttr fields, StringRef name, int64_t least,
                        int64_t &number) {
  auto field = fields.getAs<IntegerAttr>(name);
  if (!field || !field.getType().isSignlessInteger(64))
    return false;
  number = field.getInt();
  return number >= least;
}

std::optional<StreamInfo> StreamInfo::read(Attribute attribute) {
  auto fields = dyn_cast_if_present<DictionaryAttr>(attribute);
  if (!fields)
    return std::nullopt;
  StreamInfo info;
  info.axis = fields.getAs<StringAttr>("axis");
  info.flush = fields.getAs<FlatSymbolRefAttr>("flush");
  info.position = fields.getAs<FlatSymbolRefAttr>("position");
  info.oneFrame = fields.getAs<FlatSymbolRefAttr>("one_frame");
  if (!info.axis || !info.flush || !info.position ||
      !readInteger(fields, "lookahead", 0, info.lookahead) ||
      !readInteger(fields, "frame", 1, info.frame) ||
      (info.oneFrame && !readInteger(fields, "settled", 0, info.settled)) ||
      fields.size() != (info.oneFrame ? 7 : 5))
    return std::nullopt;
  return info;
}

DictionaryAttr StreamInfo::toAttribute(MLIRContext *context) const {
  Builder builder(context);
  NamedAttrList fields;
  fields.set("axis", axis);
  fields.set("flush", flush);
  fields.set("position", position);
  fields.set("lookahead", builder.getI64IntegerAttr(lookahead));
  fields.set("frame", builder.getI64IntegerAttr(frame));
  if (oneFrame) {
    fields.set("one_frame", oneFrame);
    fields.set("settled", builder.getI64IntegerAttr(settled));
  }
  return fields.getDictionary(context);
}

std::optional<TimeInfo> TimeInfo::read(Attribute attribute) {
  auto fields = dyn_cast_if_present<DictionaryAttr>(attribute);
  TimeInfo info;
  if (!fields || fields.size() != 3 ||
      !readInteger(fields, "axis", 0, info.axis) ||
      !readInteger(fields, "steps", -1, info.steps) ||
      !readInteger(fields, "spare", 0, info.spare))
    return std::nullopt;
  return info;
}

DictionaryAttr TimeInfo::toAttribute(MLIRContext *context) const {
  Builder builder(context);
  return builder.getDictionaryAttr(
      {{"axis", builder.getI64IntegerAttr(axis)},
       {"steps", builder.getI64IntegerAttr(steps)},
       {"spare", builder.getI64IntegerAttr(spare)}});
}
