//go:build unix

package devloop

import (
	"os"
	"os/exec"
	"syscall"
)

// startTethered starts cmd in a process group with a shell, which kills the
// group when its input ends: on killAll, or when this process is gone, even by
// SIGKILL. Only Linux could have the kernel do that, and only for one child.
func startTethered(cmd *exec.Cmd) (killAll func(), _ error) {
	keeper := exec.Command("/bin/sh", "-c", `trap "" HUP INT TERM; read -r line; kill -s KILL 0`)
	keeper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	tether, err := keeper.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := keeper.Start(); err != nil {
		return nil, err
	}
	killAll = func() {
		_ = tether.Close()
		_ = keeper.Wait() // it kills itself too
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: keeper.Process.Pid}
	if err := cmd.Start(); err != nil {
		killAll()
		return nil, err
	}
	return killAll, nil
}

func askToEnd(p *os.Process) error { return p.Signal(syscall.SIGTERM) }
