//go:build linux || darwin || freebsd || netbsd || openbsd

package shelf

import (
	"os"
	"syscall"
)

// lock holds until the file is closed or the process dies.
func lock(f *os.File) bool { return syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil }

func abandoned(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	return lock(f)
}
