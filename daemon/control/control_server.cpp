#include "daemon/control/control_server.h"

#include <atomic>
#include <deque>
#include <filesystem>
#include <list>
#include <utility>

#include <boost/asio/post.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>
#include <fmt/core.h>
#include <grp.h>
#include <sys/stat.h>

#include "daemon/control/accept_loop.h"

namespace flowsieve {
namespace {

namespace asio = boost::asio;
using Local = asio::local::stream_protocol;
using SharedText = std::shared_ptr<const std::string>;

constexpr std::size_t kMostClients = 128;
constexpr std::size_t kMostSubscribers = 128;  // on top of those

// In bytes, of the events that wait for one subscriber, and of those for the server's thread.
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
  Sessions clients;  // but for the subscribers, in the order of their last requests
  Sessions subscribers;
  std::atomic<std::uint64_t> subscriber_count = 0;
  std::atomic<std::uint64_t> events_lost = 0;
  std::atomic<std::size_t> posted_bytes = 0;
  std::atomic<std::size_t> unsent_outputs = 0;
};

// One client's connection. It reads a request only when the last answer is out.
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
    shared_->subscriber_count -= subscribed_;
    const auto self = std::move(*place_);
    (subscribed_ ? shared_->subscribers : shared_->clients).erase(place_);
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
      if (shared_->subscribers.size() == kMostSubscribers)
        return refuse(fmt::format("the daemon serves {} subscribers at most", kMostSubscribers));
      shared_->subscribers.splice(shared_->subscribers.end(), shared_->clients, place_);
      subscribed_ = true;
      ++shared_->subscriber_count;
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

// Closes the client that has been quiet longest or, if there are few, the newest subscriber.
bool ControlServer::Shared::make_room(std::size_t keep) {
  if (clients.size() <= keep && subscribers.size() <= keep) return false;
  // The newer half is spared, since it may hold an emergency stop that has yet to be read.
  const auto older_end = std::next(clients.begin(), std::ssize(clients) / 2);
  const auto idle = std::find_if(clients.begin(), older_end, std::mem_fn(&Session::idle));
  const auto client = idle != older_end ? idle : clients.begin();
  const auto session = clients.size() > keep ? *client : subscribers.back();
  session->refuse("the daemon has too many clients, and closed this one for a newer one");
  return true;
}

ControlServer::ControlServer(asio::io_context& io, const std::string& path, Answer answer)
    : shared_(std::make_shared<Shared>()), path_(path), acceptor_(listen_privately(io, path)) {
  shared_->answer = std::move(answer);
  accept_loop(
      acceptor_,
      [shared = shared_](Local::socket socket) {
        if (shared->clients.size() == kMostClients) shared->make_room(kMostClients - 1);
        std::make_shared<Session>(std::move(socket), shared)->start();
      },
      [shared = shared_](std::size_t keep) { return shared->make_room(keep); });
}

ControlServer::~ControlServer() {
  unlink(path_.c_str());
  shared_->clients.clear();
  shared_->subscribers.clear();
}

void ControlServer::open_to_group(const std::string& name) const {
  const group* found = getgrnam(name.c_str());  // NOLINT(concurrency-mt-unsafe): no threads yet
  if (found == nullptr) throw std::runtime_error("audit.group: there is no group " + name);
  checked(chown(path_.c_str(), -1, found->gr_gid),
          "audit.group: the daemon's user must be a member of " + name);
  checked(chmod(path_.c_str(), 0660), path_);
}

void ControlServer::broadcast(std::string lines, std::size_t count) {
  if (shared_->posted_bytes > kLargestBacklog) {
    shared_->events_lost += count * subscribers();
    return;
  }
  shared_->posted_bytes += lines.size();
  asio::post(
      acceptor_.get_executor(),
      [shared = shared_, text = std::make_shared<const std::string>(std::move(lines)), count] {
        for (const auto& session : shared->subscribers) session->notify(text, count);
        shared->posted_bytes -= text->size();
      });
}

std::uint64_t ControlServer::subscribers() const { return shared_->subscriber_count; }
std::uint64_t ControlServer::events_lost() const { return shared_->events_lost; }

bool ControlServer::sending() const {
  return shared_->posted_bytes > 0 || shared_->unsent_outputs > 0;
}

}  // namespace flowsieve
