package pinned

import (
	"bufio"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const answerTimeout = 30 * time.Second

// A Server is a running process that listens on loopback.
type Server struct {
	Addr netip.AddrPort

	cmd    *exec.Cmd
	stdin  io.Writer
	stdout *bufio.Reader
}

// Start runs a command and waits for it to print the address it listens on.
func (c *Cores) Start(command []string) (*Server, error) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = append(os.Environ(), "GOMAXPROCS=1", "NODE_ENV=production")
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := c.start(cmd); err != nil {
		return nil, err
	}
	s := &Server{cmd: cmd, stdin: stdin, stdout: bufio.NewReader(stdout)}
	line, err := s.readLine()
	if err == nil {
		s.Addr, err = netip.ParseAddrPort(line)
	}
	if err != nil {
		s.Stop()
		return nil, fmt.Errorf("waiting for the server's address: %w", err)
	}
	return s, nil
}

// Freeze keeps the server from doing anything more.
func (s *Server) Freeze() {
	_ = s.cmd.Process.Signal(syscall.SIGSTOP) // it may have died already
}

// Stop kills the server.
func (s *Server) Stop() {
	_ = s.cmd.Process.Kill() // it may have died already
	_ = s.cmd.Wait()         // reports the kill
}

// Ask writes a line to the server and returns the line that it prints.
func (s *Server) Ask(question string) (string, error) {
	if _, err := fmt.Fprintln(s.stdin, question); err != nil {
		return "", err
	}
	return s.readLine()
}

func (s *Server) readLine() (string, error) {
	defer time.AfterFunc(answerTimeout, func() { _ = s.cmd.Process.Kill() }).Stop()
	line, err := s.stdout.ReadString('\n')
	if err != nil {
		return "", fmt.Errorf("the server died or said nothing for %v: %w", answerTimeout, err)
	}
	return strings.TrimSpace(line), nil
}

// CPU returns the time that all the server's threads have run, in user code and
// in the kernel. The scheduler counts it in nanoseconds, where /proc samples it
// every 10 ms.
func (s *Server) CPU() (time.Duration, error) {
	const schedulerClock = 2 // the id is built as in clock_getcpuclockid(3)
	var t unix.Timespec
	if err := unix.ClockGettime(int32(^s.cmd.Process.Pid<<3|schedulerClock), &t); err != nil {
		return 0, fmt.Errorf("reading the server's CPU clock: %w", err)
	}
	return time.Duration(t.Nano()), nil
}

// ResidentKiB returns the server's resident memory, from a walk of its page
// tables; the counter in /proc/PID/status lags.
func (s *Server) ResidentKiB() (int, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", s.cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(text), "\nRss:")
	var kib int
	if _, err := fmt.Sscan(rest, &kib); err != nil {
		return 0, fmt.Errorf("reading the server's resident memory: %w", err)
	}
	return kib, nil
}
