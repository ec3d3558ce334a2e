#include "query/indexed_vectors.h"

#include "index/types.h"

namespace nbnn {
namespace {

constexpr size_t kMostBytesUnprojected = size_t{2} << 30;
constexpr const char* kAmongHidden = "calibration-among-hidden";

std::shared_ptr<const Lazy<IndexedVectors>> noWholeCodesYet(const Quantizer& quantizer) {
  return quantizer.isProjected() ? std::make_shared<Lazy<IndexedVectors>>() : nullptr;
}

Calibration loadCalibration(const Sections& sections, const char* name) {
  const auto calibration = sections.getValue<Calibration>(name);
  for (const auto [reach, margin, cost] : {calibration.few, calibration.many}) {
    requireIntact(std::abs(reach) < 1e6 && margin >= 0 && margin < 1e6 && cost >= 0, "calibration");
  }
  return calibration;
}

}  // namespace

Calibration::Point Calibration::at(size_t k, bool hasRadius) const {
  // A search for k reaches out from an overestimate of its radius. A given radius has no such
  // slack.
  constexpr float kRadiusAllowance = 1.15f;
  if (few.reach < 0 || (k > 10 && many.reach < 0)) return {};
  const float along = std::clamp((static_cast<float>(k) - 10) / 90, 0.0f, 1.0f);
  if (hasRadius) {
    // There may be few results, however large k is.
    const Point& other = k > 10 ? many : few;
    return {kRadiusAllowance * std::max(few.reach, other.reach), std::max(few.margin, other.margin),
            few.cost};
  }
  if (k <= 10) return few;
  // Past the last point that was measured, it is safer to look a little wider.
  const float hundreds = std::max(1.0f, static_cast<float>(k) / 100),
              wider = 1 + 0.3f * std::log10(hundreds);
  return {wider * std::lerp(few.reach, many.reach, along),
          wider * std::lerp(few.margin, many.margin, along),
          std::lerp(few.cost, many.cost, along) * std::sqrt(hundreds)};
}

IndexedVectors IndexedVectors::build(RowStore rows, Quantizer quantizer, const Plan& plan,
                                     const Job& job) {
  Matrix records = rows.space().lossless() ? rows.release(job) : quantizer.encode(rows, 0, job);
  StructurePtr structure =
      structureType(plan.type).build(quantizer.codeSpace(), std::move(records), plan, job);
  return {plan, quantizer, std::move(structure), std::move(rows), {}, noWholeCodesYet(quantizer)};
}

IndexedVectors IndexedVectors::flat(RowStore rows, const Job& job) {
  Quantizer quantizer(rows, 0, false, job);
  return build(std::move(rows), std::move(quantizer), {}, job);
}

IndexedVectors IndexedVectors::load(const Space& space, size_t size, const Sections& sections) {
  const auto plan = sections.getValue<Plan>("plan");
  Quantizer quantizer(space, size, sections.nested("codec"));
  StructurePtr structure =
      structureType(plan.type).load(quantizer.codeSpace(), size, sections.nested("structure"));
  RowStore rows(space, sections.nested("rows"));
  requireIntact(rows.count() == (space.lossless() ? 0 : size), "number of vectors");
  const Calibration open = loadCalibration(sections, "calibration");
  return {plan,
          quantizer,
          std::move(structure),
          std::move(rows),
          {open, sections.has(kAmongHidden) ? loadCalibration(sections, kAmongHidden) : open},
          noWholeCodesYet(quantizer)};
}

void IndexedVectors::save(const Sections& sections) const {
  sections.putValue("plan", plan);
  sections.putValue("calibration", calibrations.open);
  sections.putValue(kAmongHidden, calibrations.amongHidden);
  quantizer.save(sections.nested("codec"));
  structure->save(sections.nested("structure"));
  rows.save(sections.nested("rows"));
}

Matrix IndexedVectors::read(std::span<const uint32_t> slots, const Job& job) const {
  if (!space().lossless()) return rows.gather(slots, job);
  Matrix records(slots.size(), space().rowBytes());
  structure->read(slots, records, job);
  return records;
}

IndexedVectors IndexedVectors::extended(const RowStore& more, const Job& job) const {
  IndexedVectors longer = *this;
  if (more.count() == 0) return longer;
  longer.structure = structure->extended(longer.quantizer.encode(more, size(), job), job);
  if (!space().lossless()) longer.rows.append(more);
  longer.wholeCodes = noWholeCodesYet(quantizer);
  return longer;
}

std::optional<IndexedVectors> IndexedVectors::without(const Bitmap& removed, const Job& job) const {
  IndexedVectors fewer = *this;
  if (removed.end() == 0) return fewer;
  fewer.structure = structure->without(removed, job);
  if (!fewer.structure) return std::nullopt;
  fewer.quantizer.forget(removed, size());
  fewer.wholeCodes = noWholeCodesYet(quantizer);
  return fewer;
}

const IndexedVectors* IndexedVectors::unprojected(const Job& job) const {
  if (!wholeCodes || size() * space().dimensions > kMostBytesUnprojected) return nullptr;
  return &wholeCodes->get([&] { return flat(rows, job); });
}

}  // namespace nbnn
