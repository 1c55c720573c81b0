//go:build !(linux || darwin || freebsd || netbsd || openbsd)

package shelf

import (
	"os"
	"runtime"
)

func lock(*os.File) bool { return false }

// Windows itself refuses to rename a file that its writer has open.
func abandoned(string) bool { return runtime.GOOS == "windows" }
