package main

import (
	"bufio"
	"errors"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/examples/demo/pb"
)

// A clusterProcess is `evenstep cluster`, and what it has said of its members.
type clusterProcess struct {
	cmd   *exec.Cmd
	lines *bufio.Scanner
	front string
	pids  map[string]int
	addrs []string
}

func startCluster(t *testing.T, binary string) *clusterProcess {
	t.Helper()
	c := &clusterProcess{pids: make(map[string]int)}
	c.cmd = exec.CommandContext(t.Context(), binary, "cluster", "--listen", "127.0.0.1:0", "--data", t.TempDir(), "--bots", "2", "--no-module")
	c.cmd.Stderr = t.Output()
	stdout, err := c.cmd.StdoutPipe()
	if err == nil {
		err = c.cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.cmd.Wait() })
	c.lines = bufio.NewScanner(stdout)
	c.front = c.await(t, `Open http://(\S+)/`)[1]
	for range 7 {
		row := c.await(t, `(\S+) +pid (\d+) +\w+://([\d.:]+)`)
		c.pids[row[1]], _ = strconv.Atoi(row[2])
		c.addrs = append(c.addrs, row[3])
	}
	return c
}

func (c *clusterProcess) await(t *testing.T, pattern string) []string {
	t.Helper()
	for want := regexp.MustCompile(pattern); c.lines.Scan(); {
		if found := want.FindStringSubmatch(c.lines.Text()); found != nil {
			return found
		}
	}
	t.Fatalf("it ended without saying %s", pattern)
	return nil
}

// checkAllAreGone looks at ports, since an orphan that has exited keeps its pid
// until someone reaps it.
func (c *clusterProcess) checkAllAreGone(t *testing.T) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for _, addr := range c.addrs {
		for ; ; time.Sleep(20 * time.Millisecond) {
			if ln, err := net.Listen("tcp", addr); err == nil {
				ln.Close()
				break
			} else if time.Now().After(deadline) {
				t.Fatalf("%s is still taken: %v", addr, err)
			}
		}
	}
}

func checkCluster(t *testing.T, binary string) {
	t.Run("passes over a dead gateway, restarts it, and stops cleanly", func(t *testing.T) {
		t.Parallel()
		c := startCluster(t, binary)
		if victim, err := os.FindProcess(c.pids["gateway-1"]); err != nil || victim.Kill() != nil {
			t.Fatalf("it could not be killed: %v", err)
		}
		c.await(t, "gateway-1 has ended")
		for range 2 {
			fetch(t, "http://"+c.front+"/icon.svg")
			http.DefaultClient.CloseIdleConnections()
		}
		guest := client.New(client.Config{URL: c.front})
		defer guest.Close()
		if err := guest.Connect(t.Context()); err != nil {
			t.Fatal(err)
		}
		if rsp, err := client.Call(t.Context(), guest, &pb.ShopBuyReq{Key: "one"}); err != nil || rsp.Wallet.Roses != 1 {
			t.Errorf("%v, %v", rsp, err)
		}
		c.addrs = append(c.addrs, c.await(t, `gateway-1 is back: pid \d+, http://([\d.:]+)`)[1])
		if err := errors.Join(c.cmd.Process.Signal(syscall.SIGTERM), c.cmd.Wait()); err != nil {
			t.Errorf("after SIGTERM: %v", err)
		}
		c.checkAllAreGone(t)
	})
	t.Run("leaves no orphans when it is killed", func(t *testing.T) {
		t.Parallel()
		c := startCluster(t, binary)
		if err := c.cmd.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		c.checkAllAreGone(t)
	})
}
