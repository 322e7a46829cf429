#pragma once

#include "common/sys/clock.hpp"
#include "dapl/status/wire.hpp"

namespace dapl::status {

/// An answer, while the IAs of an HCA add their objects in the order of their serials.
class Answer {
 public:
  explicit Answer(Cursor request) : last_(request) {}

  /// Whether the asker has yet to get that object.
  [[nodiscard]] bool lacks(Cursor object) const {
    return object.ia != last_.ia ? object.ia > last_.ia : object.object > last_.object;
  }
  [[nodiscard]] std::size_t room() const { return records_per_answer - records_.size(); }
  /// Until when the CM thread may wait for the locks of the data path.
  [[nodiscard]] Clock::time_point deadline() const { return deadline_; }

  void add(Cursor object, Record record) {
    records_.push_back(std::move(record));
    last_ = object;
  }
  /// Returns the datagram.
  std::string finish() {
    if (room() == 0) records_.emplace_back(last_);
    return encode(records_);
  }

 private:
  Cursor last_;
  std::vector<Record> records_;
  Clock::time_point deadline_ = Clock::now() + std::chrono::milliseconds(50);
};

}  // namespace dapl::status
