/* Streams and events. Queued work runs as late as it may, so a missing wait gives a wrong answer. */
#include <chrono>
#include <deque>
#include <memory>
#include <set>

#include "emulator.h"

using namespace emulator;
using moment = std::chrono::steady_clock::time_point;

namespace
{

struct queue {
    std::deque<std::function<void()>> waiting;
    uint64_t started = 0;

    uint64_t end() const
    {
        return started + waiting.size();
    }

    void run_to(uint64_t position)
    {
        static int depth; /* waiting for an event runs another queue from inside this one */
        if (started >= position)
            return;
        if (depth++ == 0)
            map_device_memory(true);
        while (started < position) {
            const std::function<void()> work = std::move(waiting.front());
            waiting.pop_front();
            started++;
            work();
        }
        if (--depth == 0)
            map_device_memory(false);
    }
};

/* Never destroyed, since tests close their devices at exit. */
auto &streams = *new std::set<cudaStream_t>;

} // namespace

struct CUstream_st {
    std::shared_ptr<queue> work = std::make_shared<queue>();
};

struct CUevent_st {
    bool timed;
    std::shared_ptr<queue> work; /* empty until it is recorded */
    uint64_t position;
    std::shared_ptr<moment> reached;
};

void emulator::enqueue(cudaStream_t stream, std::function<void()> work)
{
    if (!streams.count(stream))
        fault("work was put on the default stream, or on one that was destroyed");
    stream->work->waiting.push_back(std::move(work));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned)
{
    const auto held = lock();
    streams.insert(*stream = new CUstream_st);
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    const auto held = lock();
    cudaStreamSynchronize(stream);
    streams.erase(stream);
    delete stream;
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    const auto held = lock();
    stream->work->run_to(stream->work->end());
    return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize()
{
    const auto held = lock();
    for (cudaStream_t stream : streams)
        cudaStreamSynchronize(stream);
    return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned)
{
    const auto held = lock();
    if (event->work)
        enqueue(stream, [as_now = *event] { as_now.work->run_to(as_now.position); });
    return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    *event = new CUevent_st{!(flags & cudaEventDisableTiming), nullptr, 0, nullptr};
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    delete event;
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    const auto held = lock();
    event->reached = std::make_shared<moment>();
    enqueue(stream, [reached = event->reached] { *reached = std::chrono::steady_clock::now(); });
    event->work = stream->work;
    event->position = stream->work->end();
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    const auto held = lock();
    if (event->work)
        event->work->run_to(event->position);
    return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t from, cudaEvent_t to)
{
    const auto held = lock();
    for (cudaEvent_t event : {from, to})
        if (!event->timed || !event->work || event->work->started < event->position)
            return fail(cudaErrorInvalidResourceHandle);
    *milliseconds = std::chrono::duration<float, std::milli>(*to->reached - *from->reached).count();
    return cudaSuccess;
}
