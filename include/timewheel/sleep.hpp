// What a C++20 coroutine awaits. It needs nothing of C++20 itself.
#ifndef TIMEWHEEL_SLEEP_HPP
#define TIMEWHEEL_SLEEP_HPP

#include <atomic>
#include <memory>
#include <new>

#include "calls.hpp"

namespace tw {
namespace detail {

// `Shared` is that of a wheel or a scheduler.
template <class Shared> class [[nodiscard]] Sleep {
public:
    Sleep(const std::shared_ptr<Shared> &owner, std::uint32_t flags, Time first) noexcept
        : owner_(owner), flags_(flags), first_(first) {}
    Sleep(const Sleep &) = delete;
    Sleep &operator=(const Sleep &) = delete;

    ~Sleep() {
        if (!link_) return;
        const auto owner = link_->take() ? owner_.lock() : nullptr;
        if (owner) owner->cancel_wait(id_);
        link_->drop();
    }

    bool await_ready() const noexcept { return false; }

    template <class Handle> bool await_suspend(Handle coroutine) noexcept {
        const auto owner = owner_.lock();
        status_ = TW_ERR_STOPPED, cause_ = "the owner stopped, or dropped the run, before the sleep ended";
        if (!owner) return false;
        if (const char *const cause = owner->timebase.objection(first_)) return status_ = TW_ERR_ARGUMENT, cause_ = cause, false;
        auto spec = sized<tw_timer_spec>();
        spec.flags = flags_;
        spec.first = owner->timebase.rounded_up(first_);
        spec.callback = on_due<Handle>;
        spec.release = on_end<Handle>;
        if (link_) link_->drop();
        spec.user_data = link_ = new (std::nothrow) Link{this};
        if (!link_) return status_ = TW_ERR_MEMORY, cause_ = "there is not enough memory for the sleep", false;
        coroutine_ = coroutine.address();
        const tw_status status = owner->add(spec, &id_);
        // Another thread may have resumed the coroutine by now, and destroyed this object.
        if (status == TW_OK) return true;
        delete link_;
        link_ = nullptr, status_ = status, cause_ = tw_last_error();
        return false;
    }

    Status await_resume() const {
#ifdef __cpp_exceptions
        if (status_ != TW_OK) throw Error(Status{status_}, cause_);
#endif
        return Status{status_};
    }

private:
    // Shared by the sleep and its timer, since either may go first.
    struct Link {
        // Gives the sleep to just one of those that ask, who then resumes or cancels it.
        Sleep *take() noexcept { return sleep.exchange(nullptr); }

        void drop() noexcept {
            if (is_half_dropped.exchange(true)) delete this;
        }

        std::atomic<Sleep *> sleep;
        std::atomic<bool> is_half_dropped{false};
    };

    template <class Handle> static void on_due(void *link, const Event *event) noexcept {
        Sleep *const self = static_cast<Link *>(link)->take();
        if (!self) return;
        self->status_ = TW_OK;
        auto resume = [coroutine = Handle::from_address(self->coroutine_)] { coroutine.resume(); };
        detail::invoke(resume, *event);
    }

    template <class Handle> static void on_end(void *link, void *context, Id, std::int32_t) noexcept {
        Sleep *const self = static_cast<Link *>(link)->take();
        static_cast<Link *>(link)->drop();
        if (self) guarded(context, [coroutine = Handle::from_address(self->coroutine_)] { coroutine.resume(); });
    }

    std::weak_ptr<Shared> owner_;
    std::uint32_t flags_;
    Time first_;
    Id id_ = 0;
    void *coroutine_ = nullptr;
    Link *link_ = nullptr;
    tw_status status_ = TW_OK;
    const char *cause_ = nullptr;
};

} // namespace detail
} // namespace tw

#endif
