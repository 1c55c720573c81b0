// Package pinned runs a server on a core of its own and reads what it costs
// from outside, in the same way whatever it is written in. It needs Linux.
package pinned

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
)

// Cores names the core of the servers and that of this process.
type Cores struct{ server, load unix.CPUSet }

// Claim moves this process to the first core that it may use and keeps the last
// for servers.
func Claim() (*Cores, error) {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return nil, fmt.Errorf("listing cores: %w", err)
	}
	if allowed.Count() < 2 {
		return nil, errors.New("only one core is available; the server and the load need one each")
	}
	var usable []int
	for cpu := 0; len(usable) < allowed.Count(); cpu++ {
		if allowed.IsSet(cpu) {
			usable = append(usable, cpu)
		}
	}
	var c Cores
	c.load.Set(usable[0])
	c.server.Set(usable[len(usable)-1])

	runtime.GOMAXPROCS(1)
	threads, err := os.ReadDir("/proc/self/task")
	if err != nil {
		return nil, err
	}
	for _, thread := range threads {
		id, err := strconv.Atoi(thread.Name())
		if err == nil {
			err = unix.SchedSetaffinity(id, &c.load)
		}
		if err != nil {
			return nil, fmt.Errorf("pinning thread %s: %w", thread.Name(), err)
		}
	}
	return &c, nil
}

// start forks from a thread that is briefly on the server's core, so that the
// child inherits that core before its runtime counts the processors.
func (c *Cores) start(cmd *exec.Cmd) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.SchedSetaffinity(0, &c.server); err != nil {
		return err
	}
	return errors.Join(cmd.Start(), unix.SchedSetaffinity(0, &c.load))
}
