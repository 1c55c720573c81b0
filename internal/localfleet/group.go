//go:build !windows

package localfleet

import "syscall"

// ownGroup keeps a terminal's Ctrl-C from the members, so that they stop in order.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
