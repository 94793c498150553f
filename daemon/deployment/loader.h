#pragma once

#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <thread>

#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>

namespace flowsieve {

// Makes changes one after another, each with its slow part on a thread of its own. One that hangs
// is given up. For the control thread.
class Loader {
 public:
  // The last step, back on the control thread.
  using Apply = std::function<void()>;

  // The slow part. It may outlive everything else, so it works on copies.
  using Load = std::function<Apply()>;

  struct Change {
    std::function<Load()> begin;                         // when its turn has come
    std::function<void(const std::exception_ptr&)> end;  // with what any step threw, or with null
  };

  explicit Loader(boost::asio::io_context& io);
  ~Loader();

  void add(Change change);

  // Drops every change, without ending it.
  void stop();

 private:
  struct Attempt;

  void begin_next();
  void set_deadline();
  void abandon();
  void end(const std::exception_ptr& failure);

  boost::asio::io_context& io_;
  boost::asio::steady_timer deadline_{io_};
  std::deque<Change> changes_;  // the first is under way
  std::shared_ptr<Attempt> attempt_;
  std::thread thread_;
  bool left_threads_ = false;
};

}  // namespace flowsieve
