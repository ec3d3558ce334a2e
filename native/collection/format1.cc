#include "collection/format1.h"

#include "index/blocks.h"
#include "index/graph/nodes.h"

namespace nbnn {
namespace {

// Calls found(slot, record) at least once for each slot of the structure.
template <typename Found>
void forEachRecord(const Space& space, const Sections& structure, Found found) {
  if (structure.has("twins")) {
    const GraphNodes nodes{0,
                           {structure.get("records"), space.recordBytes()},
                           {},
                           structure.get<uint32_t>("slots"),
                           structure.get<uint32_t>("twins"),
                           {}};
    requireIntact(nodes.records.count() == nodes.count(), "number of nodes");
    for (size_t node = 0; node < nodes.count(); ++node) {
      nodes.forEachSlot(node, [&](uint32_t slot) {
        found(slot, nodes.records[node]);
        return true;
      });
    }
    return;
  }
  const Scan scan(space, 0);
  const Matrix blocks(structure.get("blocks"), scan.layout.bytes);
  std::vector<uint8_t> record(space.recordBytes());
  for (size_t block = 0; block < blocks.count(); ++block) {
    for (size_t lane = 0; lane < kBlockRecords; ++lane) {
      const uint32_t slot = slotInBlock(scan.layout, blocks[block], lane);
      if (slot == kNoSlot) continue;
      readFromBlock(scan, blocks[block], lane, record.data());
      found(slot, record.data());
    }
  }
}

// A lossless structure held the only copy of its rows.
Matrix rowsInStructure(const Space& space, size_t organized, const Sections& structure) {
  requireIntact(organized <= structure.get("blocks").size() + structure.get("twins").size(),
                "number of vectors");
  Matrix rows(organized, space.rowBytes());
  Bitmap filled(organized);
  forEachRecord(space, structure, [&](uint32_t slot, const uint8_t* record) {
    requireIntact(slot < organized, "slot");
    std::copy_n(record, space.dimensions, rows.writable(slot));
    filled.add(slot);
  });
  requireIntact(filled.count() == organized, "slot");
  return rows;
}

}  // namespace

Matrix liveRowsOfFormat1(const Space& space, size_t organized, const Sections& sections,
                         const Job& job) {
  Matrix rows(sections.get("rows"), space.rowBytes());
  if (space.lossless())
    rows = rowsInStructure(space, organized, sections.nested("structure")).followedBy(rows);
  const Region removed = sections.get("removed");
  std::vector<uint32_t> kept;
  for (size_t slot = 0; slot < rows.count(); ++slot) {
    if (slot / 8 >= removed.size() || (*removed.read(slot / 8, 1) >> (slot % 8) & 1) == 0)
      kept.push_back(slot);
  }
  return kept.size() == rows.count() ? rows : rows.gather(kept, job);
}

}  // namespace nbnn
