#include "daemon/control/control_server.h"

#include <deque>
#include <filesystem>
#include <set>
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

// Of events that wait for one subscriber, and for the control thread.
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
  Answer answer;
  std::set<Session*> sessions;
  std::atomic<std::uint64_t> subscribers = 0;
  std::atomic<std::uint64_t> events_lost = 0;
  std::atomic<std::size_t> posted_bytes = 0;
};

// Lives while it has a read or a write under way. It reads a request only when the last answer is
// out.
class ControlServer::Session : public std::enable_shared_from_this<Session> {
 public:
  Session(Local::socket socket, std::shared_ptr<Shared> shared)
      : socket_(std::move(socket)), shared_(std::move(shared)) {
    shared_->sessions.insert(this);
  }
  ~Session() {
    shared_->sessions.erase(this);
    shared_->subscribers -= subscribed_;
  }

  void read() {
    asio::async_read_until(
        socket_, asio::dynamic_buffer(input_, kLongestRequest), '\n',
        [self = shared_from_this()](auto error, std::size_t size) { self->on_read(error, size); });
  }

  void refuse(const std::string& cause) {
    send_answer(error_line(RpcError::kInvalidRequest, cause), false);
  }

  void notify(const SharedText& lines, std::size_t count) {
    if (!subscribed_) return;
    if (backlog_ > kLargestBacklog) {
      shared_->events_lost += count;
    } else {
      send({lines, false});
    }
  }

  bool sending() const { return !output_.empty(); }

 private:
  struct Output {
    SharedText text;
    bool then_read;
  };

  void on_read(boost::system::error_code error, std::size_t size) {
    if (error == asio::error::not_found) {
      return refuse(fmt::format("a request may have {} bytes at most", kLongestRequest));
    }
    if (error == asio::error::eof && !input_.empty()) {
      size = input_.size();  // a last request without its newline
    } else if (error) {
      // A subscriber may close its own direction and go on listening.
      if (subscribed_)
        socket_.async_wait(Local::socket::wait_error, [self = shared_from_this()](auto) {});
      return;
    }
    Reply reply = shared_->answer(std::string_view(input_).substr(0, size));
    input_.erase(0, size);
    if (reply.subscribe && !std::exchange(subscribed_, true)) ++shared_->subscribers;
    send_answer(std::move(reply.line), true);
  }

  void send_answer(std::string line, bool then_read) {
    send({std::make_shared<const std::string>(std::move(line)), then_read});
  }

  void send(Output output) {
    backlog_ += output.text->size();
    output_.push_back(std::move(output));
    if (output_.size() == 1) write();
  }

  void write() {
    asio::async_write(
        socket_, asio::buffer(*output_.front().text),
        [self = shared_from_this()](auto error, auto /*size*/) { self->on_write(error); });
  }

  void on_write(boost::system::error_code error) {
    if (error) {
      std::ignore = socket_.close(error);
      return;
    }
    if (output_.front().then_read) read();
    backlog_ -= output_.front().text->size();
    output_.pop_front();
    if (sending()) write();
  }

  Local::socket socket_;
  std::shared_ptr<Shared> shared_;
  std::string input_;
  std::deque<Output> output_;
  std::size_t backlog_ = 0;
  bool subscribed_ = false;
};

struct ControlServer::Listener {
  asio::io_context& io;
  std::string path;
  Local::acceptor acceptor = listen_privately(io, path);
};

ControlServer::ControlServer(asio::io_context& io, const std::string& path, Answer answer)
    : shared_(std::make_shared<Shared>()),
      listener_(std::make_unique<Listener>(Listener{io, path})) {
  shared_->answer = std::move(answer);
  accept_loop(listener_->acceptor, [shared = shared_](Local::socket socket) {
    const auto session = std::make_shared<Session>(std::move(socket), shared);
    if (shared->sessions.size() > kMostClients) {
      return session->refuse(fmt::format("the daemon serves {} clients at most", kMostClients));
    }
    session->read();
  });
}

ControlServer::~ControlServer() { unlink(listener_->path.c_str()); }

void ControlServer::broadcast(std::string lines, std::size_t count) {
  if (shared_->posted_bytes > kLargestBacklog) {
    shared_->events_lost += count * subscribers();
    return;
  }
  shared_->posted_bytes += lines.size();
  asio::post(listener_->io, [shared = shared_,
                             text = std::make_shared<const std::string>(std::move(lines)), count] {
    for (Session* session : shared->sessions) session->notify(text, count);
    shared->posted_bytes -= text->size();
  });
}

std::uint64_t ControlServer::subscribers() const { return shared_->subscribers; }
std::uint64_t ControlServer::events_lost() const { return shared_->events_lost; }

bool ControlServer::sending() const {
  return shared_->posted_bytes > 0 || std::ranges::any_of(shared_->sessions, &Session::sending);
}

}  // namespace flowsieve
