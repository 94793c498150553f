#include "daemon/control/metrics_server.h"

#include <utility>

#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_static_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include "daemon/control/accept_loop.h"
#include "io/events/flow_text.h"

namespace flowsieve {
namespace {

namespace http = boost::beast::http;
using boost::asio::ip::tcp;

// Past this many, each new client ends the oldest, so that idle ones cannot keep a scrape out.
constexpr std::size_t kMostScrapes = 256;
constexpr std::chrono::seconds kLongestScrape{10};

tcp::acceptor listen_at(boost::asio::io_context& io, const Endpoint& endpoint) {
  try {
    return {io, {boost::asio::ip::make_address(to_string(endpoint.address)), endpoint.port}};
  } catch (const boost::system::system_error& error) {
    throw std::runtime_error("cannot serve metrics at " + to_string(endpoint) + ": " +
                             error.code().message() + "; choose another with --metrics, or off");
  }
}

}  // namespace

// One request and its response.
class MetricsServer::Scrape : public std::enable_shared_from_this<Scrape> {
 public:
  Scrape(tcp::socket socket, const std::function<std::string()>& metrics)
      : socket_(std::move(socket)),
        deadline_(socket_.get_executor(), kLongestScrape),
        metrics_(metrics) {}

  void start() {
    deadline_.async_wait([weak = weak_from_this()](auto /*error*/) {
      if (const auto self = weak.lock()) self->end();
    });
    http::async_read(socket_, buffer_, request_,
                     [self = shared_from_this()](auto error, auto /*size*/) {
                       if (!error) self->respond();
                     });
  }

  void end() {
    boost::system::error_code ignored;
    std::ignore = socket_.close(ignored);
  }

 private:
  void respond() {
    const auto target = request_.target();
    if (request_.method() != http::verb::get && request_.method() != http::verb::head) {
      response_.result(http::status::method_not_allowed);
    } else if (target.substr(0, target.find('?')) != "/metrics") {
      response_.result(http::status::not_found);
      response_.body() = "The metrics are at /metrics.\n";
    } else {
      response_.body() = metrics_();
    }
    response_.set(http::field::content_type, "text/plain; version=0.0.4; charset=utf-8");
    response_.keep_alive(false);
    response_.prepare_payload();
    if (request_.method() == http::verb::head) response_.body().clear();
    http::async_write(socket_, response_,
                      [self = shared_from_this()](auto /*error*/, auto /*size*/) {});
  }

  tcp::socket socket_;
  boost::asio::steady_timer deadline_;
  const std::function<std::string()>& metrics_;
  boost::beast::flat_static_buffer<8192> buffer_;
  http::request<http::empty_body> request_;
  http::response<http::string_body> response_;
};

MetricsServer::MetricsServer(boost::asio::io_context& io, const Endpoint& endpoint,
                             std::function<std::string()> metrics)
    : address_(endpoint.address), metrics_(std::move(metrics)), acceptor_(listen_at(io, endpoint)) {
  const auto serve = [this](tcp::socket socket) {
    make_room(kMostScrapes - 1);
    const auto scrape = std::make_shared<Scrape>(std::move(socket), metrics_);
    scrapes_.push_back(scrape);
    scrape->start();
  };
  accept_loop(acceptor_, serve, std::bind_front(&MetricsServer::make_room, this));
}

bool MetricsServer::make_room(std::size_t keep) {
  scrapes_.remove_if([](const auto& scrape) { return scrape.expired(); });
  if (scrapes_.size() <= keep) return false;
  scrapes_.front().lock()->end();
  scrapes_.pop_front();
  return true;
}

}  // namespace flowsieve
