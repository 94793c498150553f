#include "daemon/control/control_server.h"

#include <deque>
#include <filesystem>
#include <list>
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>
#include <fmt/core.h>
#include <sys/stat.h>

#include "daemon/control/accept_loop.h"

namespace flowsieve {
namespace {

namespace asio = boost::asio;
using Local = asio::local::stream_protocol;
using SharedText = std::shared_ptr<const std::string>;

constexpr std::size_t kMostClients = 128;
constexpr std::size_t kMostSubscribers = 128;  // on top of those

// Of events that wait for one subscriber, and for the server's thread.
constexpr std::size_t kLargestBacklog = 8 << 20;

void clear_way_for_socket(asio::io_context& io, const std::filesystem::path& path) {
  if (path.has_parent_path()) std::filesystem::create_directories(path.parent_path());
  if (!std::filesystem::exists(path)) return;
  if (!std::filesystem::is_socket(path)) throw std::runtime_error("a file is in its way");
  boost::system::error_code error;
  if (!Local::socket(io).connect(path.string(), error)) {
    throw std::runtime_error("another flowsieved is listening there");
  }
  if (error != asio::error::connection_refused) throw boost::system::system_error(error);
  std::filesystem::remove(path);
}

Local::acceptor listen_privately(asio::io_context& io, const std::string& path) {
  std::string cause;
  try {
    const Local::endpoint endpoint(path);
    clear_way_for_socket(io, path);
    Local::acceptor acceptor(io, Local());
    // The file takes its mode from the socket, so it is never open to others.
    checked(fchmod(acceptor.native_handle(), 0600), "fchmod");
    acceptor.bind(endpoint);
    acceptor.listen();
    return acceptor;
  } catch (const std::system_error& error) {
    cause = error.code().message();
  } catch (const std::runtime_error& error) {
    cause = error.what();
  }
  throw std::runtime_error(fmt::format(
      "cannot make the control socket {}: {}; choose another with --socket, or off", path, cause));
}

}  // namespace

// Outlives the server, for handlers that the io_context has yet to destroy.
struct ControlServer::Shared {
  using Sessions = std::list<std::shared_ptr<Session>>;

  bool make_room(std::size_t keep);

  Answer answer;
  Sessions clients;  // in the order of their last requests
  Sessions listeners;
  std::atomic<std::uint64_t> subscribers = 0;
  std::atomic<std::uint64_t> events_lost = 0;
  std::atomic<std::size_t> posted_bytes = 0;
  std::atomic<std::size_t> unsent_outputs = 0;
};

// It reads a request only when the last answer is out.
class ControlServer::Session : public std::enable_shared_from_this<Session> {
 public:
  Session(Local::socket socket, std::shared_ptr<Shared> shared)
      : socket_(std::move(socket)), shared_(std::move(shared)) {}
  ~Session() { shared_->unsent_outputs -= output_.size(); }

  void start() {
    place_ = shared_->clients.insert(shared_->clients.end(), shared_from_this());
    boost::system::error_code ignored;
    std::ignore = socket_.non_blocking(true, ignored);
    read();
  }

  // Tells the client why, if that can be done at once.
  void refuse(const std::string& cause) {
    const std::string line = error_line(RpcError::kInvalidRequest, cause);
    boost::system::error_code ignored;
    if (output_.empty()) socket_.send(asio::buffer(line), 0, ignored);
    close();
  }

  void close() {
    if (!socket_.is_open()) return;
    boost::system::error_code ignored;
    std::ignore = socket_.close(ignored);
    shared_->subscribers -= subscribed_;
    const auto self = std::move(*place_);
    (subscribed_ ? shared_->listeners : shared_->clients).erase(place_);
  }

  bool idle() const { return !awaits_answer_; }

  void notify(const SharedText& lines, std::size_t count) {
    if (backlog_ > kLargestBacklog) {
      shared_->events_lost += count;
    } else {
      send({lines, false});
    }
  }

 private:
  struct Output {
    SharedText text;
    bool then_read;
  };

  void read() {
    asio::async_read_until(
        socket_, asio::dynamic_buffer(input_, kLongestRequest), '\n',
        [self = shared_from_this()](auto error, std::size_t size) { self->on_read(error, size); });
  }

  void on_read(boost::system::error_code error, std::size_t size) {
    if (!socket_.is_open()) return;
    if (error == asio::error::not_found) {
      return refuse(fmt::format("a request may have {} bytes at most", kLongestRequest));
    }
    if (error == asio::error::eof && !input_.empty()) {
      size = input_.size();  // a last request without its newline
    } else if (error) {
      if (!subscribed_) return close();
      // A subscriber may close its own direction and go on listening.
      return socket_.async_wait(Local::socket::wait_error,
                                [self = shared_from_this()](auto) { self->close(); });
    }
    if (!subscribed_) shared_->clients.splice(shared_->clients.end(), shared_->clients, place_);
    awaits_answer_ = true;
    std::string request = input_.substr(0, size);
    input_.erase(0, size);
    // No other thread may come to own a session.
    shared_->answer(std::move(request),
                    [weak = weak_from_this(), thread = socket_.get_executor()](Reply reply) {
                      asio::post(thread, [weak, reply = std::move(reply)]() mutable {
                        if (const auto self = weak.lock()) self->on_reply(std::move(reply));
                      });
                    });
  }

  void on_reply(Reply reply) {
    if (!socket_.is_open()) return;
    awaits_answer_ = false;
    if (reply.subscribe && !subscribed_) {
      if (shared_->listeners.size() == kMostSubscribers)
        return refuse(fmt::format("the daemon serves {} subscribers at most", kMostSubscribers));
      shared_->listeners.splice(shared_->listeners.end(), shared_->clients, place_);
      subscribed_ = true;
      ++shared_->subscribers;
    }
    send({std::make_shared<const std::string>(std::move(reply.line)), true});
  }

  void send(Output output) {
    backlog_ += output.text->size();
    output_.push_back(std::move(output));
    ++shared_->unsent_outputs;
    if (output_.size() == 1) write();
  }

  void write() {
    asio::async_write(
        socket_, asio::buffer(*output_.front().text),
        [self = shared_from_this()](auto error, auto /*size*/) { self->on_write(error); });
  }

  void on_write(boost::system::error_code error) {
    if (error) return close();
    if (output_.front().then_read) read();
    backlog_ -= output_.front().text->size();
    output_.pop_front();
    --shared_->unsent_outputs;
    if (!output_.empty()) write();
  }

  Local::socket socket_;
  std::shared_ptr<Shared> shared_;
  Shared::Sessions::iterator place_;  // which owns it while the socket is open
  std::string input_;
  std::deque<Output> output_;
  std::size_t backlog_ = 0;
  bool subscribed_ = false;
  bool awaits_answer_ = false;
};

// Of subscribers, the newest goes first.
bool ControlServer::Shared::make_room(std::size_t keep) {
  if (clients.size() <= keep && listeners.size() <= keep) return false;
  // The newest may be an emergency stop that has yet to be read.
  const auto older_end = std::next(clients.begin(), std::ssize(clients) / 2);
  const auto idle = std::find_if(clients.begin(), older_end, std::mem_fn(&Session::idle));
  const auto client = idle != older_end ? idle : clients.begin();
  const auto session = clients.size() > keep ? *client : listeners.back();
  session->refuse("the daemon has too many clients, and closed this one for a newer one");
  return true;
}

struct ControlServer::Listener {
  asio::io_context& io;
  std::string path;
  Local::acceptor acceptor = listen_privately(io, path);
};

ControlServer::ControlServer(asio::io_context& io, const std::string& path, Answer answer)
    : shared_(std::make_shared<Shared>()),
      listener_(std::make_unique<Listener>(Listener{io, path})) {
  shared_->answer = std::move(answer);
  accept_loop(
      listener_->acceptor,
      [shared = shared_](Local::socket socket) {
        if (shared->clients.size() == kMostClients) shared->make_room(kMostClients - 1);
        std::make_shared<Session>(std::move(socket), shared)->start();
      },
      [shared = shared_](std::size_t keep) { return shared->make_room(keep); });
}

ControlServer::~ControlServer() {
  unlink(listener_->path.c_str());
  shared_->clients.clear();
  shared_->listeners.clear();
}

void ControlServer::broadcast(std::string lines, std::size_t count) {
  if (shared_->posted_bytes > kLargestBacklog) {
    shared_->events_lost += count * subscribers();
    return;
  }
  shared_->posted_bytes += lines.size();
  asio::post(listener_->io, [shared = shared_,
                             text = std::make_shared<const std::string>(std::move(lines)), count] {
    for (const auto& session : shared->listeners) session->notify(text, count);
    shared->posted_bytes -= text->size();
  });
}

std::uint64_t ControlServer::subscribers() const { return shared_->subscribers; }
std::uint64_t ControlServer::events_lost() const { return shared_->events_lost; }

bool ControlServer::sending() const {
  return shared_->posted_bytes > 0 || shared_->unsent_outputs > 0;
}

}  // namespace flowsieve
