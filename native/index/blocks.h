// Runs of blocks, whose layout scan.h gives.
#pragma once

#include "index/scan.h"

namespace nbnn {

// Appends records[i] as slot firstSlot + i, for each i of `members`, to a run of blocks that holds
// `filled` records so far.
void appendToBlocks(const Scan& scan, const Matrix& records, std::span<const uint32_t> members,
                    size_t firstSlot, size_t filled, uint8_t* blocks);

// Writes records[i] as slots[i] to a run of blocks.
void fillBlocks(const Scan& scan, const Matrix& records, std::span<const uint32_t> slots,
                uint8_t* blocks);

// Scans a run of any length, in pieces that stay in the cache while all the queries pass.
void scanRun(const Scan& scan, const Region& blocks, size_t firstByte, size_t endByte,
             std::span<Collector* const> collectors, const Job& job, Upcoming upcoming = {});

uint32_t slotInBlock(const BlockLayout& layout, const uint8_t* block, size_t lane);

void readFromBlock(const Scan& scan, const uint8_t* block, size_t lane, uint8_t* record);

// Copies a record from one block to another, where it has the slot `slot`.
void copyLane(const BlockLayout& layout, const uint8_t* source, size_t sourceLane, uint8_t* target,
              size_t targetLane, uint32_t slot);

}  // namespace nbnn
