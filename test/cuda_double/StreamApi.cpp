// Streams and events. Work runs as late as it may: when the host waits for it,
// or for something that is ordered after it.

#include "Driver.h"

#include <algorithm>
#include <utility>

namespace cuda_double {

constexpr uintptr_t kLegacyStream = 1, kPerThreadStream = 2;

bool Milestone::isReached() const { return !stream || stream->done >= count; }

Stream &Driver::addStream(Context &context, Stream::Role role) {
  Stream &stream = *streams.emplace_back(std::make_shared<Stream>());
  stream.context = &context;
  stream.role = role;
  return stream;
}

Stream &Driver::findStream(const void *handle) {
  auto number = reinterpret_cast<uintptr_t>(handle);
  if (number > kPerThreadStream) {
    for (std::shared_ptr<Stream> &stream : streams)
      if (stream.get() == handle && !stream->isDestroyed)
        return *stream;
    fail(Result::InvalidHandle, "there is no such stream");
  }
  Context &context = currentContext();
  bool isLegacy = number <= kLegacyStream;
  Stream::Role role = isLegacy ? Stream::Legacy : Stream::Blocking;
  const void *thread = isLegacy ? nullptr : &contextStack();
  for (std::shared_ptr<Stream> &stream : streams)
    if (stream->context == &context && stream->role == role &&
        stream->thread == thread)
      return *stream;
  Stream &stream = addStream(context, role);
  stream.thread = thread;
  return stream;
}

void Driver::enqueue(Stream &stream, Work work) {
  usable(*stream.context);
  std::erase_if(streams, [](const std::shared_ptr<Stream> &each) {
    return each->isDestroyed && each->queue.empty();
  });
  // The legacy stream and the blocking ones wait for each other.
  for (std::shared_ptr<Stream> &other : streams)
    if (other->context == stream.context && other->role != stream.role &&
        std::max(other->role, stream.role) == Stream::Blocking &&
        !other->queue.empty())
      work.after.push_back(other->end());
  stream.queue.push_back(std::move(work));
  stream.lastUse = ++enqueued;
  stream.wasQueried = false;
}

void Driver::runUntil(Milestone milestone) {
  while (!milestone.isReached()) {
    Stream &stream = *milestone.stream;
    Work &work = stream.queue.front();
    for (const Milestone &earlier : work.after)
      runUntil(earlier);
    try {
      if (work.run && stream.context->error == Result::Success)
        work.run();
    } catch (const Fault &fault) {
      record(fault);
      stream.context->error = fault.result;
    }
    stream.queue.pop_front();
    ++stream.done;
  }
}

void Driver::runAll(const Context *context) {
  // The latest comes first, which is the order least likely to be intended.
  std::vector<Stream *> order;
  for (std::shared_ptr<Stream> &stream : streams)
    if (!context || stream->context == context)
      order.push_back(stream.get());
  std::sort(order.begin(), order.end(),
            [](Stream *a, Stream *b) { return a->lastUse > b->lastUse; });
  for (Stream *stream : order)
    runUntil(stream->end());
}

void Driver::waitFor(Stream &stream) {
  // An empty piece of work gives the legacy stream the others to wait for.
  if (stream.role == Stream::Legacy)
    enqueue(stream, {});
  ++counters["waits"];
  runUntil(stream.end());
  usable(*stream.context);
}

void Driver::waitFor(Context &context) {
  ++counters["waits"];
  runAll(&context);
  usable(context);
}

/// Unfinished work is reported once, and then finishes.
static void query(Driver &driver, Milestone milestone, bool &wasQueried) {
  if (!milestone.isReached() && !std::exchange(wasQueried, true))
    throw Refusal{Result::NotReady};
  driver.runUntil(milestone);
}

CUDA_DOUBLE_API Result cuStreamCreate(Stream **stream, unsigned flags) {
  return serve(__func__, [&](Driver &driver) {
    if (flags > 1)
      fail(Result::InvalidValue, "unknown flags ", flags);
    Stream *&result = pointee(stream);
    result = &driver.addStream(driver.currentContext(),
                               flags ? Stream::NonBlocking : Stream::Blocking);
  });
}

CUDA_DOUBLE_API Result cuStreamDestroy_v2(void *handle) {
  return serve(__func__, [&](Driver &driver) {
    if (reinterpret_cast<uintptr_t>(handle) <= kPerThreadStream)
      fail(Result::InvalidHandle, "a default stream cannot be destroyed");
    driver.findStream(handle).isDestroyed = true;
  });
}

CUDA_DOUBLE_API Result cuStreamSynchronize(void *handle) {
  return serve(__func__, [&](Driver &driver) {
    driver.waitFor(driver.findStream(handle));
  });
}

CUDA_DOUBLE_API Result cuStreamQuery(void *handle) {
  return serve(__func__, [&](Driver &driver) {
    Stream &stream = driver.findStream(handle);
    query(driver, stream.end(), stream.wasQueried);
    driver.usable(*stream.context);
  });
}

CUDA_DOUBLE_API Result cuStreamGetCtx(void *handle, Context **context) {
  return serve(__func__, [&](Driver &driver) {
    pointee(context) = driver.findStream(handle).context;
  });
}

CUDA_DOUBLE_API Result cuStreamIsCapturing(void *handle, int *status) {
  return serve(__func__, [&](Driver &driver) {
    driver.findStream(handle);
    pointee(status) =
        reinterpret_cast<intptr_t>(handle) == driver.settings.capturingStream;
  });
}

CUDA_DOUBLE_API Result cuStreamWaitEvent(void *stream, void *event,
                                         unsigned flags) {
  return serve(__func__, [&](Driver &driver) {
    if (flags)
      fail(Result::InvalidValue, "the flags must be 0");
    Milestone milestone = findHandle(driver.events, event, "event").milestone;
    driver.enqueue(driver.findStream(stream), {nullptr, {milestone}});
  });
}

CUDA_DOUBLE_API Result cuEventCreate(Event **event, unsigned flags) {
  return serve(__func__, [&](Driver &driver) {
    if (flags > 3)
      fail(Result::InvalidValue, "unknown flags ", flags);
    auto made = std::make_unique<Event>(Event{&driver.currentContext(), {}});
    pointee(event) = made.get();
    driver.events[*event] = std::move(made);
  });
}

CUDA_DOUBLE_API Result cuEventDestroy_v2(void *event) {
  return serve(__func__, [&](Driver &driver) {
    findHandle(driver.events, event, "event");
    driver.events.erase(event);
  });
}

CUDA_DOUBLE_API Result cuEventRecord(void *eventHandle, void *streamHandle) {
  return serve(__func__, [&](Driver &driver) {
    Event &event = findHandle(driver.events, eventHandle, "event");
    Stream &stream = driver.findStream(streamHandle);
    if (event.context != stream.context)
      fail(Result::InvalidHandle, "the event is of another context");
    driver.enqueue(stream, {});
    event.milestone = stream.end();
    event.wasQueried = false;
  });
}

CUDA_DOUBLE_API Result cuEventSynchronize(void *handle) {
  return serve(__func__, [&](Driver &driver) {
    Event &event = findHandle(driver.events, handle, "event");
    ++driver.counters["waits"];
    driver.runUntil(event.milestone);
    driver.usable(*event.context);
  });
}

CUDA_DOUBLE_API Result cuEventQuery(void *handle) {
  return serve(__func__, [&](Driver &driver) {
    Event &event = findHandle(driver.events, handle, "event");
    query(driver, event.milestone, event.wasQueried);
    driver.usable(*event.context);
  });
}

} // namespace cuda_double
