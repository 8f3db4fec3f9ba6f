// The arguments of a result whose length depends on the data: `count`, and the `size` option.
#pragma once

#include "binding/arguments.h"

namespace hipsort::binding {

struct CountArguments {
  Arguments& call;
  Output count = call.output("out.count");
  std::optional<double> size = call.optionalNumber("size");

  // The result has an entry for each set bit of a mask of `words` words, and at most `most`.
  //  - find(pipeline) gives a struct whose `mask` is that one.
  //  - make(size) makes the outputs. On the host, `size` is the count itself.
  //  - What make() gives is called with (pipeline, found, op), and completes and runs the `op`.
  template <class Find, class Make>
  void run(size_t words, size_t most, Find find, const Make& make) const {
    NonZero op = start(words, most);
    if (!call.resident()) {
      Pipeline& pipeline = call.hostPipeline();
      const auto found = find(pipeline);
      op.mask = found.mask;
      pipeline.run(op);
      op.size = static_cast<size_t>(*op.count);
      return make(op.size)(pipeline, found, op);
    }
    call.plan([op, find = std::move(find), list = make(op.size)](Pipeline& pipeline) {
      const auto found = find(pipeline);
      NonZero own = op;
      own.mask = found.mask;
      own.entries = pipeline.temporaryOf<uint32_t>(1 + maskWords(op.size));
      list(pipeline, found, own);
    });
  }

  NonZero start(size_t words, size_t most) const;
};

// Makes an output's entries after the count padding. Offsets have one `extra` entry.
inline void padAfterCount(Pipeline& pipeline, const View& list, const NonZero& op,
                          size_t extra = 0) {
  pipeline.setPadding(list, op.entries, kMaskBits - extra);
}

}  // namespace hipsort::binding
