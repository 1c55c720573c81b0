package localfleet

import "syscall"

// ownGroup keeps a terminal's Ctrl-C from the members, so that they stop in order.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
