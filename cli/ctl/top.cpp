#include <array>
#include <csignal>
#include <sstream>

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>

#include "cli/ctl/ctl.h"
#include "cli/ctl/views.h"
#include "io/system/posix.h"

namespace flowsieve {
namespace {

// The whole terminal, given back as it was. Without one, screens are printed one after another.
class Screen {
 public:
  Screen() {
    sigset_t endings;
    sigemptyset(&endings);
    for (const int number : {SIGINT, SIGTERM, SIGQUIT, SIGTSTP}) sigaddset(&endings, number);
    pthread_sigmask(SIG_BLOCK, &endings, nullptr);
    signals_ = Descriptor(checked(signalfd(-1, &endings, SFD_CLOEXEC), "signalfd"));
    if (!terminal_) return;
    reads_keys_ = tcgetattr(STDIN_FILENO, &before_) == 0;
    termios unbuffered = before_;
    unbuffered.c_lflag &= ~(ICANON | ECHO);
    if (reads_keys_) tcsetattr(STDIN_FILENO, TCSANOW, &unbuffered);
    std::fputs("\033[?1049h\033[?25l\033[?7l", stdout);  // the other screen, no cursor, no wrapping
  }

  ~Screen() {
    if (terminal_) std::fputs("\033[?7h\033[?25h\033[?1049l", stdout);
    std::fflush(stdout);
    if (reads_keys_) tcsetattr(STDIN_FILENO, TCSANOW, &before_);
  }

  void show(const std::string& view) const {
    fmt::print("{}", terminal_ ? fitted(view) : view + '\n');
    std::fflush(stdout);
  }

  // False if the user wants to leave.
  bool pause(double seconds) const {
    std::array watched{pollfd{.fd = signals_.get(), .events = POLLIN},
                       pollfd{.fd = reads_keys_ ? STDIN_FILENO : -1, .events = POLLIN}};
    if (poll(watched.data(), watched.size(), static_cast<int>(1000 * seconds)) <= 0) return true;
    char key = 'q';
    return watched[0].revents == 0 && read(STDIN_FILENO, &key, 1) == 1 && key != 'q';
  }

 private:
  // Writes over the last screen without clearing it first, so that nothing flickers.
  static std::string fitted(const std::string& view) {
    winsize size{};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    std::istringstream lines(view);
    std::string text = "\033[H";
    std::string line;
    for (int row = 2; row != size.ws_row && std::getline(lines, line); ++row)
      text += line + "\033[K\n";
    return text + "\033[J\nq quits";
  }

  const bool terminal_ = isatty(STDOUT_FILENO) != 0;
  bool reads_keys_ = false;
  termios before_{};
  Descriptor signals_;
};

}  // namespace

void ctl_top(const CtlOptions& options) {
  constexpr double kFirstInterval = 0.25;
  ControlClient client(options.socket);
  RpcValue before = client.call("status");
  const Screen screen;
  for (std::uint64_t shown = 0; shown < options.count; ++shown) {
    if (!screen.pause(shown == 0 ? std::min(kFirstInterval, options.interval) : options.interval))
      break;
    RpcValue now = client.call("status");
    screen.show(top_view(before, now));
    before = std::move(now);
  }
}

}  // namespace flowsieve
