package localfleet

import (
	"context"
	"encoding/json"
	"io"
	"os"
)

// Tether ties a member's process to its fleet, which holds the other end of
// standard input. A byte from there ends the context that is returned. The end of
// the input means that the fleet's process is gone, however it went, and this one
// exits at once.
func Tether(ctx context.Context) context.Context {
	ctx, drain := context.WithCancel(ctx)
	go func() {
		for one := make([]byte, 1); ; drain() {
			if _, err := os.Stdin.Read(one); err != nil {
				os.Exit(1)
			}
		}
	}()
	return ctx
}

// Report tells the fleet a member's status. Nothing else may go to its stdout.
func Report(stdout io.Writer, status Status) {
	_ = json.NewEncoder(stdout).Encode(status) // if the fleet is gone, Tether sees to it
}
